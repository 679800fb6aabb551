package xdp_test

import (
	"bytes"
	"context"
	"debug/elf"
	"regexp"
	"strings"
	"testing"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/xdp"
)

var lowerings = []compiler.Lowering{compiler.Fused, compiler.Paper}

func compile(t *testing.T, m *model.Model, lowering compiler.Lowering) *compiler.Compiled {
	t.Helper()
	compiled, err := compiler.Compile(m, compiler.Options{Lowering: lowering})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func build(t *testing.T, compiled *compiler.Compiled) *bundle.Bundle {
	t.Helper()
	b, err := bundle.New(context.Background(), xdp.Target{}, compiled, bundle.Frame{Slots: 16})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestARetrainedModelHasTheSameObject(t *testing.T) {
	first := build(t, compile(t, modeltest.Rich(1, 16, 3), compiler.Fused))
	second := build(t, compile(t, modeltest.Rich(2, 16, 3), compiler.Fused))
	for _, name := range []string{"classifier.o", "classifier.lst"} {
		if len(first.Files[name]) == 0 || !bytes.Equal(first.Files[name], second.Files[name]) {
			t.Errorf("%s is empty, or differs", name)
		}
	}
}

func TestTheObjectIsBPFWithThreePrograms(t *testing.T) {
	object := bytes.NewReader(build(t, compile(t, modeltest.Paper(1), compiler.Fused)).Files["classifier.o"])
	if file, err := elf.NewFile(object); err != nil || file.Machine != elf.EM_BPF {
		t.Fatalf("%+v, %v", file, err)
	}
	spec, err := ebpf.LoadCollectionSpecFromReader(object)
	if err != nil {
		t.Fatal(err)
	}
	for name, kind := range map[string]ebpf.ProgramType{"wiresum_xdp": ebpf.XDP,
		"wiresum_probe": ebpf.XDP, "wiresum_egress": ebpf.SchedCLS} {
		if program := spec.Programs[name]; program == nil || program.Type != kind {
			t.Errorf("%s is %+v", name, program)
		}
	}
}

func TestTheModelOnlyLooksUpAndAdds(t *testing.T) {
	instruction := regexp.MustCompile(`(?m)^ +\d+  (\S+ \S+)`)
	allowed := regexp.MustCompile(`^([rw]\d (=|[-+&|^]=|<<=|>>=)|\*\(u\d+ \*\)\(r\d|if r\d|goto \w+)$`)
	for _, lowering := range lowerings {
		listing := string(build(t, compile(t, modeltest.Rich(1, 20, 5), lowering)).Files["classifier.lst"])
		_, code, _ := strings.Cut(listing, "A new flow starts")
		found := instruction.FindAllStringSubmatch(code, -1)
		for _, match := range found {
			if !allowed.MatchString(match[1]) {
				t.Errorf("%s: the model has %q", lowering, match[1])
			}
		}
		if len(found) < 200 {
			t.Errorf("%s: the listing has %d of the model's instructions", lowering, len(found))
		}
	}
}

func TestAModelOverTheBudgetIsRefused(t *testing.T) {
	for want, headroom := range map[string]compiler.Headroom{
		"instructions": {Trees: 1200, Depth: 48},
		"bytes":        {Trees: 1000, Leaves: model.MaxLeaves, Classes: model.MaxClasses},
	} {
		_, err := compiler.Compile(modeltest.Forest(1, 2, 2, 2), compiler.Options{Headroom: headroom},
			xdp.Target{}.Budget)
		if err == nil || !strings.Contains(err.Error(), want+", and XDP's budget") ||
			!strings.Contains(err.Error(), "use fewer") {
			t.Errorf("got %v, want too many %s", err, want)
		}
	}
}

func TestAFlowTableOverTheBudgetIsRefused(t *testing.T) {
	_, err := bundle.New(context.Background(), xdp.Target{},
		compile(t, modeltest.Rich(1, 64, 3), compiler.Paper), bundle.Frame{Slots: bundle.MaxSlots})
	if err == nil || !strings.Contains(err.Error(), "XDP's budget is 4293918720; use fewer slots") {
		t.Errorf("got %v", err)
	}
}
