//go:build linux

package xdp_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/mlp"
)

const xdpFrameSize = 104 // holds IPv6, TCP and the head of a payload

// BenchmarkXDP compares the whole XDP program with one that parses and counts
// each flow's packets in an LRU hash map. Both start empty, and see the same
// flows in random order. Except in the mix, the model runs on every packet.
//
// BPF_PROG_TEST_RUN repeats one frame, so a feeder writes the next frame over
// it and calls the contestant. The feeder's own time is taken off both.
func BenchmarkXDP(b *testing.B) {
	for _, shape := range []struct {
		name  string
		model func(*testing.B) *model.Model
		load  func(*testing.B) []traffic.Record
	}{
		{"50-8-3", func(*testing.B) *model.Model { return modeltest.Paper(1) }, bench.Windows},
		{"trained-default", xdpTrainedDefault, bench.Windows},
		{"protocols-mix", bench.Protocols, bench.Mix},
	} {
		b.Run(shape.name, func(b *testing.B) {
			r := newXDPRace(b, shape.model(b), shape.load(b))
			classifier := r.island.Program(b, xdpabi.IngressProgram)
			best := bench.TakeTurns(b, 2*bench.Rounds, r.packets,
				func() time.Duration { return r.pass(b, r.peers.Programs["nothing"]) },
				func() time.Duration { return r.pass(b, r.peers.Programs["count_flows"]) },
				func() time.Duration { return r.classifierPass(b, classifier, false) },
				func() time.Duration { return r.classifierPass(b, classifier, true) },
			)
			feeder, counter := best[0], best[1]-best[0]
			b.ReportMetric(best[2]-feeder, "ns/packet")
			b.ReportMetric(counter, "lru-ns/packet")
			b.ReportMetric(feeder, "feeder-ns/packet")
			b.ReportMetric((best[2]-feeder)/counter, "x-lru")
			b.ReportMetric((best[3]-feeder)/(best[2]-feeder), "watched/alone")
		})
	}
}

func xdpTrainedDefault(b *testing.B) *model.Model {
	corpus, err := traffic.FindFS(nil, iot.Captures(), "example")
	must.Do(b, err)
	data, err := corpus.Dataset(accuracy.Steps(model.DefaultWindow))
	must.Do(b, err)
	m, err := mlp.Train(b.Context(), data, mlp.Options{Seed: 1, Preset: mlp.Sizes})
	must.Do(b, err)
	return m
}

type xdpRace struct {
	island  xdptest.Island
	device  *xdpdevice.Device
	flows   *ebpf.Map
	packets int
	settles bool // so that the model is spared some packets
	peers   *ebpf.Collection
}

func newXDPRace(b *testing.B, m *model.Model, load []traffic.Record) *xdpRace {
	r := &xdpRace{island: xdptest.NewIsland(b), packets: len(load), settles: m.Decision.Settle > 0}
	built, err := bundle.New(context.Background(), xdp.Target{}, bench.Compile(b, m), bundle.Frame{})
	must.Do(b, err)
	r.device, err = xdpdevice.Open(xdpdevice.Options{
		Interfaces: []string{xdptest.Interface}, PinDirectory: r.island.Pins,
	})
	must.Do(b, err)
	must.Do(b, r.island.Do(func() error {
		_, err := rollout.Deploy(b.Context(), r.device, built, rollout.Options{})
		return err
	}))
	r.flows = r.island.Map(b, xdpabi.FlowsMap)

	object, err := xdpPeers(len(load)).ELF()
	must.Do(b, err)
	r.peers, err = bpfpin.Load(object)
	must.Do(b, err)
	b.Cleanup(r.peers.Close)
	for i, record := range load {
		frame := make([]byte, xdpFrameSize)
		copy(frame, record.Data)
		must.Do(b, r.peers.Maps["frames"].Put(uint32(i), frame))
	}
	return r
}

// pass empties both tables, and feeds the load to a program.
func (r *xdpRace) pass(b *testing.B, contestant *ebpf.Program) time.Duration {
	empty := make([]byte, r.flows.ValueSize())
	for bucket := range uint32(bundle.DefaultSlots / traffic.Ways) {
		must.Do(b, r.flows.Put(bucket, empty))
	}
	counts := r.peers.Maps["counts"]
	keys, values := make([][5]uint64, 2*bench.Flows), make([]uint64, 2*bench.Flows)
	if _, err := counts.BatchLookupAndDelete(&ebpf.MapBatchCursor{}, keys, values,
		nil); !errors.Is(err, ebpf.ErrKeyNotExist) {
		b.Fatalf("emptying the hash map: %v", err)
	}
	must.Do(b, r.peers.Maps[".bss"].Put(uint32(0), uint64(0)))
	must.Do(b, r.peers.Maps["contestant"].Put(uint32(0), contestant))
	return bench.FastestPass(b, 1, func() {
		action, err := r.peers.Programs["feed_frames"].Run(&ebpf.RunOptions{
			Data: make([]byte, xdpFrameSize), Repeat: uint32(r.packets),
		})
		if err != nil || action != bpfcode.XDPPass {
			b.Fatalf("the action is %d: %v", action, err)
		}
	})
}

// classifierPass also checks that hardly a packet was spared work by a collision.
func (r *xdpRace) classifierPass(b *testing.B, classifier *ebpf.Program, watched bool) time.Duration {
	if watched {
		ctx, stop := context.WithCancel(b.Context())
		ended := make(chan error)
		go func() {
			ended <- r.island.Do(func() error { return r.device.Watch(ctx, func(device.Digest) {}) })
		}()
		defer func() { stop(); <-ended }()
		r.island.AwaitWatcher(b)
	}
	before := r.counted(b)
	took := r.pass(b, classifier)
	after := r.counted(b)
	held, ran := int(after.Packets-before.Packets), int(after.Verdicts-before.Verdicts)
	if held < r.packets-r.packets/1000 || ran != held && !r.settles {
		b.Fatalf("of %d packets, %d had a slot, and the model ran on %d", r.packets, held, ran)
	}
	b.ReportMetric(float64(ran)/float64(held), "model-share")
	return took
}

func (r *xdpRace) counted(b *testing.B) (total device.ClassCounters) {
	must.Do(b, r.island.Do(func() error {
		counters, err := r.device.Counters(b.Context())
		if err == nil {
			for _, class := range counters.Classes {
				total.Packets, total.Verdicts = total.Packets+class.Packets, total.Verdicts+class.Verdicts
			}
		}
		return err
	}))
	return total
}

// xdpPeers holds the feeder, the baseline, and a program that does nothing.
func xdpPeers(load int) *bpfcode.Object {
	frame, count, feed := bpfcode.NewStruct("frame"), bpfcode.NewStruct("count"), bpfcode.NewStruct("feed")
	words, packets, next := frame.Array("words", 8, xdpFrameSize/8), count.Add("packets", 8), feed.Add("next", 4)
	nothing := &bpfcode.Function{Name: "nothing", Section: bpfcode.XDP}
	nothing.Return(bpfcode.XDPPass)
	return &bpfcode.Object{
		Maps: []bpfcode.Map{
			{Name: "frames", Type: ebpf.Array, Entries: load, Value: frame},
			{Name: "contestant", Type: ebpf.ProgramArray, Entries: 1},
			{Name: "counts", Type: ebpf.LRUHash, Entries: bundle.DefaultSlots, Key: bpfcode.Key, Value: count},
		},
		Variables: []bpfcode.Variable{{Name: "feed", Type: feed}},
		Functions: []*bpfcode.Function{xdpFeeder(words, next, feed.OnStack(next)), xdpFlowCounter(packets), nothing},
	}
}

func xdpFeeder(words, next bpfcode.Field, key bpfcode.Place) *bpfcode.Function {
	f := &bpfcode.Function{Name: "feed_frames", Section: bpfcode.XDP}
	f.Emit(asm.Mov.Reg(asm.R6, asm.R1))
	f.Symbol(asm.R2, "feed")
	f.Copy(key, next.In(asm.R2), asm.R1)
	f.Increment(next.In(asm.R2), asm.R1)
	f.Lookup("frames", key, "failed")
	f.Load(asm.R2, bpfcode.XDPContext.Data.In(asm.R6))
	f.Load(asm.R3, bpfcode.XDPContext.End.In(asm.R6))
	f.Emit(asm.Mov.Reg(asm.R1, asm.R2), asm.Add.Imm(asm.R1, xdpFrameSize), asm.JGT.Reg(asm.R1, asm.R3, "failed"))
	for i := range words.Length {
		f.Copy(words.At(i).In(asm.R2), words.At(i).In(asm.R0), asm.R1)
	}
	f.Symbol(asm.R2, "contestant")
	f.Emit(asm.Mov.Reg(asm.R1, asm.R6), asm.Mov.Imm(asm.R3, 0), asm.FnTailCall.Call())
	f.Label("failed")
	f.Return(bpfcode.XDPDrop)
	return f
}

// xdpFlowCounter has the classifier's parser and key.
func xdpFlowCounter(packets bpfcode.Field) *bpfcode.Function {
	f, local := &bpfcode.Function{Name: "count_flows", Section: bpfcode.XDP}, bpfcode.Packet.Extend("local")
	one := local.Add("one", 8)
	f.Load(bpfcode.Frame, bpfcode.XDPContext.Data.In(asm.R1))
	f.Load(bpfcode.FrameEnd, bpfcode.XDPContext.End.In(asm.R1))
	f.Set(local.OnStack(bpfcode.PacketBytes), 0)
	f.Parse(local)
	f.Load(asm.R1, local.OnStack(bpfcode.PacketSkip))
	f.Unless(asm.R1, asm.JEq, 0, func() { f.Return(bpfcode.XDPDrop) }) // no frame of the load is skipped
	f.Lookup("counts", local.OnStack(bpfcode.KeyWords), "new_flow")
	f.Emit(asm.Mov.Imm(asm.R1, 1), asm.AddAtomic.Mem(asm.R0, asm.R1, asm.DWord, int16(packets.Offset)))
	f.Return(bpfcode.XDPPass)
	f.Label("new_flow")
	f.Set(local.OnStack(one), 1)
	f.Symbol(asm.R1, "counts")
	f.Address(asm.R2, local.OnStack(bpfcode.KeyWords))
	f.Address(asm.R3, local.OnStack(one))
	f.Emit(asm.Mov.Imm(asm.R4, int32(ebpf.UpdateNoExist)), asm.FnMapUpdateElem.Call())
	f.Return(bpfcode.XDPPass)
	return f
}
