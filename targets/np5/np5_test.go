package np5

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/np5/internal/sim"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

const testSlots = 8

var lowerings = []compiler.Lowering{compiler.Fused, compiler.Paper}

func build(m *model.Model, lowering compiler.Lowering) *bundle.Bundle {
	return must.Be(bundle.New(context.Background(), Target{},
		must.Be(compiler.Compile(m, compiler.Options{Lowering: lowering})), bundle.Frame{Slots: testSlots}))
}

func TestTheSourceAndTheDisassemblyGiveTheImage(t *testing.T) {
	for _, lowering := range lowerings {
		b := build(modeltest.Rich(1, 16, 3), lowering)
		if err := checkSource(b); err != nil {
			t.Error(err)
		}
		b.Files[MainFile] = must.Be(Disassemble(b.Files[ImageFile]))
		if err := checkSource(b); err != nil {
			t.Error(err)
		}
		b.Files[MainFile] = bytes.Replace(b.Files[MainFile], []byte("    add "), []byte("    sub "), 1)
		if checkSource(b) == nil {
			t.Error("an edit went unnoticed")
		}
	}
}

func TestBundlesRepeatAndSayWhatTheyRunOn(t *testing.T) {
	b := build(modeltest.Paper(1), compiler.Fused)
	if !maps.EqualFunc(b.Files, build(modeltest.Paper(1), compiler.Fused).Files, bytes.Equal) {
		t.Error("two builds differ")
	}
	for name, data := range b.Files {
		if !strings.HasPrefix(name, "p4info.") && !bytes.Contains(data[:160], []byte("vendor's tools")) {
			t.Errorf("%s has no notice", name)
		}
	}
	for lowering, same := range map[compiler.Lowering]bool{compiler.Fused: true, compiler.Paper: false} {
		if bytes.Equal(build(modeltest.Paper(1), lowering).Files[ImageFile],
			build(modeltest.Paper(2), lowering).Files[ImageFile]) != same {
			t.Errorf("%s: whether a retrained model keeps the image should be %v", lowering, same)
		}
	}
}

// probeAtOnce offers records back to back, as probes of version 1.
func probeAtOnce(b *bundle.Bundle, m *sim.Machine, records []traffic.Record) (answers []device.Answer, waited int) {
	run := device.ProbeRun{ID: 1, Model: device.Live{Version: 1}, Accumulators: b.Program.StateLanes()}
	var packets []sim.Packet
	for i, r := range records {
		packets = append(packets, sim.Packet{
			Port: 255, Frame: run.Encode(uint32(i), device.Probe{Time: r.Time, Frame: r.Data}),
		})
	}
	results, _, err := m.Run(packets)
	for _, r := range must.Be(results, err) {
		_, answer, _ := run.Decode(r.Frame)
		answers, waited = append(answers, answer), waited+r.Cycles.Waiting
	}
	return answers, waited
}

// mismatchesAtOnce compares all the pipelines at work with the reference,
// which takes one packet at a time. Flows share slots, and their headers take
// different times to parse, so later packets overtake earlier ones.
func mismatchesAtOnce(b *bundle.Bundle) (mismatches, waited int) {
	return mismatchesOn(b, synth.Mixed(3, 20, 300))
}

func mismatchesOn(b *bundle.Bundle, records []traffic.Record) (mismatches, waited int) {
	records, packets := slices.Clone(records), make([]traffic.Packet, len(records))
	for i, r := range records {
		packets[i].Decode(r.Link, r.Data, r.WireLength)
		records[i].Data = frame.Ethernet(&r, &packets[i])
	}
	answers, waited := probeAtOnce(b, must.Be(boot(b)), records)
	reference := ref.NewTable(ref.NewMachine(b.Program, b.Contents),
		func(k traffic.Key) uint32 { return k.CRC32() % testSlots }, b.Frame.Idle())
	for i, a := range answers {
		got := ref.Result{
			Skip: a.Skip, Packets: a.Packets, Midstream: a.Midstream,
			Verdict: model.Verdict(a.Class), Settled: a.Settled, Accumulators: a.Accumulators,
		}
		if ref.Compare(reference.Process(records[i].Time, &packets[i]), got, b.Model.Classes) != nil {
			mismatches++
		}
	}
	return mismatches, waited
}

func TestTheOrderingRuleKeepsConcurrentPacketsRight(t *testing.T) {
	for _, lowering := range lowerings {
		b := build(modeltest.Rich(1, 16, 3), lowering)
		if mismatches, waited := mismatchesAtOnce(b); mismatches != 0 || waited == 0 {
			t.Errorf("%s: %d mismatches, and %d cycles of waiting", lowering, mismatches, waited)
		}
		b.Files["parse.np5"] = bytes.ReplaceAll(b.Files["parse.np5"], []byte("order   slot[31:2]"), nil)
		b.Files[ImageFile] = must.Be(assembleBundle(b)).Encode()
		if mismatches, _ := mismatchesAtOnce(b); mismatches == 0 {
			t.Errorf("%s: the packets never raced, even without the rule", lowering)
		}
	}
}

func TestBytesAndTunnelsEqualTheReference(t *testing.T) {
	records := append(synth.Mixed(1, 150, 900), modeltest.DamagedTraffic(1, 600)...)
	for i := range records { // a second apart, so that most flows find a slot
		records[i].Time = time.Duration(i) * time.Second
	}
	for _, lowering := range lowerings {
		if mismatches, _ := mismatchesOn(build(modeltest.Bytes(1, 8, 3), lowering), records); mismatches != 0 {
			t.Errorf("%s: %d mismatches", lowering, mismatches)
		}
	}
}

func TestTheLargestNetworkFitsAndRuns(t *testing.T) {
	for _, lowering := range lowerings {
		if mismatches, _ := mismatchesAtOnce(build(modeltest.Rich(1, 64, model.MaxClasses),
			lowering)); mismatches != 0 {
			t.Errorf("%s: %d mismatches", lowering, mismatches)
		}
	}
}

func TestARewrittenBankCutsItsFlowsOff(t *testing.T) {
	for _, lowering := range lowerings {
		b := build(modeltest.Paper(1), lowering)
		m, record := must.Be(boot(b)), synth.Traffic(1, 1, 1)
		before, _ := probeAtOnce(b, m, record)
		if err := loadSearchImage(m.Table("bank_headers"), "3"); err != nil {
			t.Fatal(err)
		}
		after, _ := probeAtOnce(b, m, record)
		if was, is := before[0], after[0]; was.CutOff || !is.CutOff || is.Packets != 2 ||
			is.Class != was.Class || !slices.Equal(is.Accumulators, was.Accumulators) {
			t.Errorf("%s: from %+v to %+v", lowering, was, is)
		}
	}
}

func TestFusedTakesAtMostHalfThePapersCycles(t *testing.T) {
	var reports []*CycleReport
	for _, lowering := range lowerings {
		captures := fstest.MapFS{"made-up.pcap": {Data: modeltest.Pcap(modeltest.AsOnWire(synth.Traffic(1, 4, 120)))}}
		corpus := must.Be(traffic.FindFS(nil, captures, "data"))
		reports = append(reports, must.Be(CountCycles(build(modeltest.Paper(1), lowering), corpus)))
	}
	if fused, paper := reports[0], reports[1]; 2*fused.Arithmetic > paper.Arithmetic ||
		fused.InWindow != paper.InWindow || fused.Mpps <= paper.Mpps {
		t.Errorf("fused %+v\npaper %+v", fused, paper)
	}
}

func FuzzSearchImage(f *testing.F) {
	b := build(modeltest.Paper(1), compiler.Fused)
	f.Add(b.Files["size_bins.hex"], b.Files["bias.hex"])
	f.Add([]byte("0 ffff 3f\n0 0"), []byte("10000"))
	f.Fuzz(func(t *testing.T, ranges, weights []byte) {
		b.Files["size_bins.hex"], b.Files["bias.hex"] = ranges, weights
		if m, err := boot(b); err == nil {
			probeAtOnce(b, m, synth.Traffic(1, 1, 1))
		} else if !strings.Contains(err.Error(), ".hex: line ") {
			t.Errorf("no position in %q", err)
		}
	})
}
