package traffic_test

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
)

// conversation builds TCP packets from a letter each: s for a SYN, a for a bare
// ACK, d for data, and capitals for the server's, whose SYN has an ACK.
func conversation(letters string) (packets [][]byte) {
	for _, letter := range letters {
		ip := ipv4(layers.IPProtocolTCP)
		segment := &layers.TCP{SrcPort: 40000, DstPort: 1883, SYN: letter == 's' || letter == 'S', ACK: letter != 's'}
		if letter < 'a' {
			ip.SrcIP, ip.DstIP, segment.SrcPort, segment.DstPort = ip.DstIP, ip.SrcIP, segment.DstPort, segment.SrcPort
		}
		var data gopacket.Payload
		if letter == 'd' || letter == 'D' {
			data = payload
		}
		packets = append(packets, serialize(ip, segment, data))
	}
	return packets
}

func readFlows(keep int, packets ...[]byte) ([]traffic.Flow, traffic.Summary) {
	flows, summary, err := must.Be(traffic.NewReader(bytes.NewReader(pcap(recordsOf(packets...))), "test")).ReadFlows(keep)
	check(err)
	return flows, summary
}

func TestWhereFlowsSplit(t *testing.T) {
	for letters, want := range map[string][][2]int{ // packets and steps of each flow
		"sSadD":      {{5, 5}},
		"sssSad":     {{6, 4}},
		"sSdsSd":     {{3, 3}, {3, 3}},
		"aAsS":       {{2, 2}, {2, 2}},
		"sSdSd":      {{5, 5}},
		"sSadDdDdDd": {{10, 8}},
	} {
		flows, _ := readFlows(8, conversation(letters)...)
		var got [][2]int
		for _, f := range flows {
			got = append(got, [2]int{f.Packets, len(f.Steps)})
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", letters, got, want)
		}
	}
}

func TestObservations(t *testing.T) {
	flows, _ := readFlows(8, append(conversation("sSdAD"), udpIn6)...)
	expect := func(f traffic.Flow, steps []traffic.Step, want ...traffic.Observation) {
		t.Helper()
		got := f.AppendObservations(nil, steps)
		for i := range min(len(got), len(want)) {
			step := steps[len(steps)-len(want)+i]
			want[i].Number, want[i].Headers, want[i].TTL, want[i].TCPFlags = uint16(i+1), want[i].Size-14-want[i].Payload, uint16(step.TTL), uint16(step.Flags)
			want[i].Port, want[i].Head = map[traffic.Protocol]uint16{traffic.TCP: 1883, traffic.UDP: 5683}[f.Key.Protocol], step.Head
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
	type o = traffic.Observation
	steps := flows[0].Steps
	expect(flows[0], steps,
		o{Size: 54}, o{Size: 54, Direction: 1}, o{Size: 154, Payload: 100, Position: 1},
		o{Size: 54, Direction: 1}, o{Size: 154, Payload: 100, Position: 2, Direction: 1})
	expect(flows[0], steps[1:3], o{Size: 54, Midstream: 1}, o{Size: 154, Payload: 100, Position: 1, Direction: 1, Midstream: 1})
	expect(flows[0], []traffic.Step{steps[4], steps[0]}, o{Size: 54})
	expect(flows[1], flows[1].Steps, o{Size: 162, Payload: 100, Position: 1, Transport: 1})
}

func TestProgressSaturates(t *testing.T) {
	var progress traffic.Progress
	var o traffic.Observation
	for range 70_000 {
		o = progress.Observe(&traffic.Packet{Length: math.MaxUint16 - 1, Payload: 1})
	}
	if progress.Packets != math.MaxUint16 || o.Position != math.MaxUint16 || o.Size != math.MaxUint16 {
		t.Errorf("%+v gave %+v", progress, o)
	}
}

func TestSummaryCountsByReason(t *testing.T) {
	_, one := readFlows(0, tcpIn4, udpIn6, udpIn6, tcpIn4[:30], patched(tcpIn4, 6, 0, 1), patched(tcpIn4, 9, 1))
	var two traffic.Summary
	two.Add(one)
	two.Add(one)
	const want = `{"packets":12,"tcp":4,"udp":4,"flows":4,"skipped":{"cut_short":2,"later_fragment":2,"not_tcp_or_udp":2}}`
	if got := string(must.Be(json.Marshal(two))); got != want {
		t.Errorf("got %s", got)
	}
}
