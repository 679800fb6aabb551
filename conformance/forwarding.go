package conformance

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Probes show what the firmware computes. This check shows what it does:
// ordinary packets go in at a port, and each class has an action of its own.
const (
	maxForwarded        = 8192
	maxForwardedPerFile = 256
	forwardingSettle    = 3

	inPort, outPort, steeredPort = 2, 3, 7
)

// forwardingSample is packets whose flows all lie in different buckets, so that the
// switch's own clock has no say in what becomes of them.
type forwardingSample struct {
	packets []sampledPacket
	owners  map[uint32]traffic.Key
}

type sampledPacket struct {
	capture string
	number  int
	frame   []byte
	traffic.Packet
}

func (s *forwardingSample) offer(capture string, record *traffic.Record, slot func(traffic.Key) uint32) {
	if len(s.packets) == maxForwarded || record.Number > maxForwardedPerFile {
		return
	}
	var p traffic.Packet
	p.Decode(record.Link, record.Data, record.WireLength)
	data := frame.Ethernet(record, &p)
	if data == nil {
		return
	}
	if p.Skip == traffic.NotSkipped {
		if owner, taken := s.owners[slot(p.Key)/traffic.Ways]; taken && owner != p.Key {
			return
		} else if s.owners == nil {
			s.owners = map[uint32]traffic.Key{}
		}
		s.owners[slot(p.Key)/traffic.Ways] = p.Key
	}
	s.packets = append(s.packets, sampledPacket{capture, record.Number, data, p})
}

func actionOf(v model.Verdict) device.Treatment {
	t := device.Treatment{Mark: true, DSCP: 63 - uint8(v)%64, Drop: v%8 == 3}
	if v%2 == 0 {
		t.Steer, t.Port = true, steeredPort
	}
	return t
}

func (v *verifier) checkForwarding(ctx context.Context, e *engine) error {
	config := device.Config{Policy: device.Policy{Settle: forwardingSettle}, Treatments: map[string]device.Treatment{}}
	for verdict := range model.VerdictFor(len(v.bundle.Model.Classes)) {
		config.Treatments[verdict.Name(v.bundle.Model.Classes)] = actionOf(verdict)
	}
	// The first flow that has a slot is exempt, with all others of its lower end.
	if i := slices.IndexFunc(v.traffic.packets, func(p sampledPacket) bool { return p.Skip == traffic.NotSkipped }); i >= 0 {
		end, _ := v.traffic.packets[i].Key.Ends(false)
		network := netip.PrefixFrom(end.Addr(), end.Addr().BitLen())
		config.Never = []traffic.Match{{Network: network, FirstPort: end.Port(), LastPort: end.Port()}}
	}
	rules, _ := e.state.RulesFor(&config, e.state.Live)
	if err := e.session.WriteRules(ctx, rules); err != nil {
		return err
	} else if err := e.session.WriteLive(ctx, e.state.Live, rules); err != nil {
		return err
	}
	arrived, err := exchange(ctx, e.Server.DataplaneAddr(), v.traffic.packets)
	if err != nil {
		return err
	}
	reference := ref.NewTable(v.machine, e.slot, v.bundle.Frame.Idle())
	reference.Settling.Earliest = forwardingSettle
	for i, p := range v.traffic.packets {
		var action device.Treatment
		result := reference.Process(0, &p.Packet)
		class := result.Verdict.Name(v.bundle.Model.Classes)
		if config.Outcome(p.Key, class, result.Settled, result.Midstream) >= frame.Dropped {
			action = config.Treatments[class]
		}
		v.report.Forwarded++
		if fault := forwardingFault(p.frame, action, arrived[uint64(i+1)]); fault != "" {
			v.report.mismatch(p.capture, p.number, &p.Packet, &ref.Difference{Stage: "forward", Detail: fault})
		}
	}
	return nil
}

// exchange returns what each packet became, by its place from 1.
func exchange(ctx context.Context, address string, packets []sampledPacket) (map[uint64][]dataplane.Packet, error) {
	ports, err := dataplane.Dial(ctx, address, 0)
	if err != nil {
		return nil, err
	}
	defer ports.Close()
	sent := make([]dataplane.Packet, len(packets))
	for i, p := range packets {
		sent[i] = dataplane.Packet{ID: uint64(i + 1), Port: inPort, Data: p.frame}
	}
	received, err := ports.Exchange(sent)
	arrived := map[uint64][]dataplane.Packet{}
	for _, p := range received {
		arrived[p.ID] = append(arrived[p.ID], p)
	}
	return arrived, err
}

func forwardingFault(frame []byte, t device.Treatment, arrived []dataplane.Packet) string {
	copies, port := 1, uint32(outPort)
	if t.Drop {
		copies = 0
	} else if t.Steer {
		port = t.Port
	}
	switch {
	case len(arrived) != copies:
		return fmt.Sprintf("%d packets came out, and should be %d", len(arrived), copies)
	case copies == 0:
		return ""
	case arrived[0].Port != port:
		return fmt.Sprintf("it left by port %d, and should by %d", arrived[0].Port, port)
	}
	if t.Mark {
		frame = marked(frame, t.DSCP, arrived[0].Data)
	}
	if !bytes.Equal(arrived[0].Data, frame) {
		return fmt.Sprintf("it came out as %x, and should as %x", arrived[0].Data, frame)
	}
	return ""
}

// marked returns a frame with its DSCP set. It takes the IPv4 checksum from
// got, if that leaves the header's sum as it was, right or wrong.
func marked(frame []byte, dscp uint8, got []byte) []byte {
	var p traffic.Packet
	p.Decode(traffic.Ethernet, frame, len(frame))
	frame = slices.Clone(frame)
	ip, be := frame[p.OuterOffset:], binary.BigEndian
	if ip[0]>>4 == 6 {
		be.PutUint16(ip, be.Uint16(ip)&^(63<<6)|uint16(dscp)<<6)
		return frame
	}
	sum := func(ip []byte) uint32 { return (uint32(be.Uint16(ip)) + uint32(be.Uint16(ip[10:]))) % 0xffff }
	if len(got) == len(frame) && sum(got[p.OuterOffset:]) == sum(ip) {
		copy(ip[10:12], got[p.OuterOffset+10:])
	}
	ip[1] = dscp<<2 | ip[1]&3
	return frame
}
