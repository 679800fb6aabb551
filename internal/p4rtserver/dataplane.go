package p4rtserver

import (
	"errors"
	"io"
	"slices"
	"sync"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/wiresum/wiresum/internal/dataplane/dataplanepb"
)

type packetStream = grpc.BidiStreamingServer[dataplanepb.PacketStreamRequest, dataplanepb.PacketStreamResponse]

// dataplane is the service that stands in for a device's ports.
type dataplane struct {
	dataplanepb.UnimplementedDataplaneInterfaceServer
	*device
}

// PacketStream processes each packet before it reads the next, so nothing is
// dropped for lack of room, and a half-close finds the pipeline empty.
func (d *dataplane) PacketStream(stream packetStream) error {
	if d.live.Load() == nil {
		return status.Error(codes.Unavailable, "the device has no pipeline")
	}
	if !d.ports.plug(stream) {
		return status.Error(codes.ResourceExhausted, "the data plane has a client already")
	}
	defer d.ports.unplug()
	for {
		req, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && req.GetDeviceId() == d.id && len(req.GetPacket()) > 0 {
			err = d.receive(req.GetId(), req.GetPort(), req.GetPacket())
		}
		if err != nil {
			return err
		}
	}
}

// ports holds the data plane's client, if there is one. It has the ports that are not links.
type ports struct {
	links map[uint32]*link // fixed from the start

	mu     sync.Mutex
	client packetStream
}

func (p *ports) plug(client packetStream) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client != nil {
		return false
	}
	p.client = client
	return true
}

func (p *ports) unplug() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.client = nil
}

func (p *ports) transmit(packet *dataplanepb.PacketStreamResponse) {
	if l := p.links[packet.GetPort()]; l != nil {
		l.send(packet.GetPacket())
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client != nil {
		_ = p.client.Send(packet) // a client that is gone shows in its own Recv
	}
}

// receive runs a frame through the live pipeline.
func (d *device) receive(id uint64, port uint32, frame []byte) error {
	d.processing.Lock()
	t := transit{device: d, program: d.live.Load(), id: id}
	err := t.program.pipeline.Process(port, frame, &t)
	d.processing.Unlock()

	// Sending can wait for the client, and must not hold up probes or a commit.
	for _, packet := range t.out {
		d.ports.transmit(packet)
	}
	if err != nil {
		return status.Errorf(codes.Internal, "the pipeline broke on a packet from port %d: %v", port, err)
	}
	return nil
}

// A transit is the Switch for one packet.
type transit struct {
	device  *device
	program *program
	id      uint64
	out     []*dataplanepb.PacketStreamResponse
}

func (t *transit) Transmit(port uint32, frame []byte) {
	d := t.device
	if port != d.cpuPort {
		t.out = append(t.out, &dataplanepb.PacketStreamResponse{Id: t.id, DeviceId: d.id, Port: port, Packet: frame})
	} else if packet := t.program.packetIn.decode(frame); packet != nil {
		d.arbiter.toPrimary(d.id, &p4v1.StreamMessageResponse{Update: &p4v1.StreamMessageResponse_Packet{Packet: packet}})
	}
}

func (t *transit) Digest(name string, members [][]byte) {
	if d := t.program.digestNames[name]; d != nil {
		d.add(members)
	}
}

func (t *transit) MulticastGroup(id uint32) []Replica { return t.program.groups.get(id) }

func (t *transit) CloneSession(id uint32) []Replica { return t.program.sessions.get(id) }

// A controllerHeader precedes the frames on the CPU port, and is their
// metadata in P4Runtime.
type controllerHeader []*configv1.ControllerPacketMetadata_Metadata

// offset returns the position of the i-th field, in bits.
func (h controllerHeader) offset(i int) int {
	offset := 0
	for _, field := range h[:i] {
		offset += int(field.GetBitwidth())
	}
	return offset
}

func (h controllerHeader) size() int { return (h.offset(len(h)) + 7) / 8 }

// encode returns the frame for a packet-out. Fields left out are zero.
func (h controllerHeader) encode(p *p4v1.PacketOut) (frame []byte, ok bool) {
	frame = make([]byte, h.size(), h.size()+len(p.GetPayload()))
	for _, m := range p.GetMetadata() {
		i := slices.IndexFunc(h, func(f *configv1.ControllerPacketMetadata_Metadata) bool { return f.GetId() == m.GetMetadataId() })
		if i < 0 {
			return nil, false
		}
		value, err := pad(m.GetValue(), h[i].GetBitwidth())
		if err != nil {
			return nil, false
		}
		width := int(h[i].GetBitwidth())
		copyBits(frame, h.offset(i), value, 8*len(value)-width, width)
	}
	return append(frame, p.GetPayload()...), true
}

// decode returns the packet-in for a frame, or nil if that is too short.
func (h controllerHeader) decode(frame []byte) *p4v1.PacketIn {
	if len(frame) < h.size() {
		return nil
	}
	p := &p4v1.PacketIn{Payload: frame[h.size():], Metadata: make([]*p4v1.PacketMetadata, len(h))}
	offset := 0
	for i, field := range h {
		value, width := make([]byte, byteWidth(field.GetBitwidth())), int(field.GetBitwidth())
		copyBits(value, 8*len(value)-width, frame, offset, width)
		p.Metadata[i] = &p4v1.PacketMetadata{MetadataId: field.GetId(), Value: shortest(value)}
		offset += width
	}
	return p
}

// copyBits copies n bits. Offsets count from the top bit of the first byte.
func copyBits(dst []byte, to int, src []byte, from, n int) {
	for n > 0 {
		take := min(n, 8-to%8, 8-from%8)
		mask := ^(byte(0xff) >> take) >> (to % 8)
		dst[to/8] = dst[to/8]&^mask | src[from/8]<<(from%8)>>(to%8)&mask
		to, from, n = to+take, from+take, n-take
	}
}
