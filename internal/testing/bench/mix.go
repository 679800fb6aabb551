package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/protocols"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
	"github.com/wiresum/wiresum/trainer/background"
)

// flowBytes is the distribution of flow sizes in Greenberg et al., "VL2" (SIGCOMM 2009): bytes, and the share up to those.
var flowBytes = [][2]float64{
	{0, 0}, {180, 0.1}, {216, 0.2}, {560, 0.3}, {900, 0.4}, {1100, 0.5}, {1870, 0.6}, {3160, 0.7},
	{1e4, 0.8}, {4e5, 0.9}, {3.16e6, 0.95}, {1e8, 0.98}, {1e9, 1},
}

// Long flows are cut to mostSegments. That keeps the load small, and can only raise the model's share of the work.
const segment, mostSegments = 1448, 1000

func segmentsAt(quantile float64) int {
	i := slices.IndexFunc(flowBytes, func(point [2]float64) bool { return point[1] >= quantile })
	low, high := flowBytes[i-1], flowBytes[i]
	bytes := low[0] + (high[0]-low[0])*(quantile-low[1])/(high[1]-low[1])
	return min(int(math.Ceil(bytes/segment)), mostSegments)
}

// Protocols returns the built-in model.
func Protocols(b *testing.B) *model.Model { return must.Get(protocols.Model())(b) }

// Mix returns whole flows in random order. Their lengths are those of flowBytes. Their payloads begin as those
// of the recorded background do, which has the built-in model's protocols and others.
func Mix(b *testing.B) []traffic.Record {
	recorded, random := must.Get(background.Taught())(b).Samples, rand.New(rand.NewPCG(1, 1))
	var flows [][]synth.Frame
	var turns []int
	for len(flows) < Flows {
		if like := &recorded[random.IntN(len(recorded))].Flow; like.FirstPayload() != nil {
			frames := flowLike(like, uint32(len(flows)), segmentsAt((float64(len(flows))+0.5)/Flows))
			flows, turns = append(flows, frames), append(turns, slices.Repeat([]int{len(flows)}, len(frames))...)
		}
	}
	random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
	frames := make([]synth.Frame, len(turns))
	for i, flow := range turns {
		frames[i], flows[flow] = flows[flow][0], flows[flow][1:]
	}
	return records(frames)
}

// flowLike repeats a flow's payloads. Over TCP it has a handshake, an ACK for every second segment, and FINs.
func flowLike(like *traffic.Flow, number uint32, segments int) (frames []synth.Frame) {
	send := func(reply bool, flags uint8, s traffic.Step) {
		f := Packet{Flow: number}.Frame(reply)
		f.Protocol, f.Flags, f.Payload, f.Data = like.Key.Protocol, flags, int(s.Payload), string(s.Head.Bytes[:s.Head.Length])
		if frames = append(frames, f); s.Payload == 0 && f.Protocol == traffic.UDP {
			frames = frames[:len(frames)-1]
		}
	}
	send(false, traffic.SYN, traffic.Step{})
	send(true, traffic.SYN|traffic.ACK, traffic.Step{})
	send(false, traffic.ACK, traffic.Step{})
	payloads := slices.DeleteFunc(slices.Clone(like.Steps), func(s traffic.Step) bool { return s.Payload == 0 })
	for i := range segments {
		s := payloads[i%len(payloads)]
		reply := s.FromHigh != like.Steps[0].FromHigh
		if send(reply, traffic.ACK|traffic.PSH, s); i%2 == 1 {
			send(!reply, traffic.ACK, traffic.Step{})
		}
	}
	send(false, traffic.FIN|traffic.ACK, traffic.Step{})
	send(true, traffic.FIN|traffic.ACK, traffic.Step{})
	return frames
}

// Windows returns the frames of Load.
func Windows(*testing.B) []traffic.Record {
	var frames []synth.Frame
	for _, p := range Load() {
		frames = append(frames, p.Frame(p.Size%2 == 1))
	}
	return records(frames)
}

// records lays frames one after another, as in a receive ring.
func records(frames []synth.Frame) []traffic.Record {
	all := make([]traffic.Record, len(frames))
	var ring []byte
	for i, f := range frames {
		data := f.Bytes()
		f.Payload = 0
		all[i] = traffic.Record{Time: time.Duration(i) * time.Microsecond, Link: traffic.Ethernet, Data: data}
		all[i].WireLength, ring = len(f.Bytes())+frames[i].Payload, append(ring, data...)
	}
	for i := range all {
		all[i].Data, ring = ring[:len(all[i].Data)], ring[len(all[i].Data):]
	}
	return all
}
