// Package programs writes the eBPF around a model: the programs that take
// packets, the flow table, the banks, the counters and the actions.
package programs

import (
	"fmt"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// Budgets that keep a program within what a kernel loads.
const (
	// The verifier walks at most a million instructions, and those of a model about once.
	maxInstructions = 850_000
	// It keeps at most 8,192 branches to come back to.
	maxBranches = 8000
	// An instruction's offset has 16 bits, and a per-CPU value at most 32 KiB.
	maxStruct = 32<<10 - 8
	// A pointer into a map may move by less than 2^29.
	maxBanks = 1<<29 - 1
	// The flow table is one allocation, which is never swapped.
	maxFlowTable = 1<<32 - 1<<20
)

const ringSize = 2 << 20

// Budget says why no kernel would load a program, even with the smallest flow table.
func Budget(program *ir.Program) error {
	_, _, err := withinBudget(program, bundle.Frame{Slots: traffic.Ways})
	return err
}

func withinBudget(program *ir.Program, table bundle.Frame) (*infer.Model, *bpfcode.Function, error) {
	m, err := infer.New(program)
	if err != nil {
		return nil, nil, err
	}
	if err := checkMemory(table, m); err != nil {
		return nil, nil, err
	}
	classifier, err := classify(program, table, m)
	if err != nil {
		return nil, nil, err
	}
	return m, classifier, checkCode(classifier, m)
}

// Object returns the whole firmware of a bundle's program and frame.
func Object(b *bundle.Bundle) (*bpfcode.Object, error) {
	m, classifier, err := withinBudget(b.Program, b.Frame)
	if err != nil {
		return nil, err
	}
	about := xdpabi.About{
		Signature: b.Signature(), BankSize: m.BankSize, Tables: m.Tables, Accumulators: m.Accumulators,
	}
	variables, err := about.Variables(m.Reach)
	if err != nil {
		return nil, err
	}
	head := len(b.Program.HeadFields()) > 0
	return &bpfcode.Object{
		Doc: "A flow classifier for Linux XDP, compiled by wiresum. The model looks up and adds; it never\n" +
			"multiplies. Its tables are written by `wiresum deploy`, and until then every packet passes.\n\n" +
			string(b.Signature()),
		Maps:      maps(b, m),
		Variables: variables,
		Functions: []*bpfcode.Function{ingress(head), egress(head), probe(head, m), classifier},
	}, nil
}

type need struct {
	what, unit     string
	amount, budget int64
	advice         string // about the frame; the compiler says how to shrink a model
}

func check(needs ...need) error {
	for _, n := range needs {
		if n.amount > n.budget {
			return fmt.Errorf("%s would take %d %s, and XDP's budget is %d%s",
				n.what, n.amount, n.unit, n.budget, n.advice)
		}
	}
	return nil
}

func checkMemory(table bundle.Frame, m *infer.Model) error {
	return check(
		need{"a flow's state", "bytes", int64(m.Slot.Size()), maxStruct / traffic.Ways, ""},
		need{"each CPU's counters and temporaries", "bytes", int64(m.PerCPU.Size()), maxStruct, ""},
		need{"the two banks", "bytes", int64(m.BankSize + m.Reach), maxBanks, ""},
		need{
			"the flow table, with the slots for probes,", "bytes",
			2 * int64(table.Slots/traffic.Ways) * int64(bucket(m).Size()), maxFlowTable, "; use fewer slots",
		},
	)
}

func checkCode(classifier *bpfcode.Function, m *infer.Model) error {
	return check(
		need{"the classifier", "instructions", int64(classifier.Len()), maxInstructions, ""},
		need{"the classifier", "branches", int64(classifier.Branches() - m.PassingBranches()), maxBranches, ""},
	)
}

func bucket(m *infer.Model) *bpfcode.Struct {
	b := xdpabi.Bucket.Extend("bucket")
	for way := range traffic.Ways {
		b.Embed(fmt.Sprint("way", way), m.Slot)
	}
	return b
}

func maps(b *bundle.Bundle, m *infer.Model) []bpfcode.Map {
	return []bpfcode.Map{
		{
			Name: xdpabi.FlowsMap, Type: ebpf.Array, Entries: 2 * b.Frame.Slots / traffic.Ways, Value: bucket(m),
			Doc: "The flow table. The lower half is for traffic, the upper for probes.",
		},
		{
			Name: xdpabi.CountersMap, Type: ebpf.PerCPUArray, Entries: 2, Value: m.PerCPU,
			Doc: "Counters, and the model's temporaries. Entry 0 is for traffic, entry 1 for probes.",
		},
		{
			Name: xdpabi.ClassNamesMap, Type: ebpf.Hash, Entries: frame.Classes, Value: xdpabi.ClassName,
			Doc: "The name of each class id. Only controllers read it.",
		},
		{
			Name: xdpabi.DigestsMap, Type: ebpf.RingBuf, Entries: ringSize,
			Doc: "A struct packet for each new, changed or settled verdict, while control.watched is set.",
		},
	}
}
