package np5

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
	"github.com/wiresum/wiresum/targets/np5/internal/sim"
)

// runSource runs frames of 16 bytes through a program with the given code in
// its parse and modify stages.
func runSource(t *testing.T, parse, modify string, packets int) ([]sim.Result, int, error) {
	t.Helper()
	source := fmt.Sprintf(".counters c, 1\n.stage parse\n%s\nnext s\n.stage search\ns: next r\n.stage resolve\nr: "+
		"next m\n.stage modify\nm: %s\nsend 1", parse, modify)
	image, err := assembleBundle(&bundle.Bundle{Files: map[string][]byte{MainFile: []byte(source)}})
	if err != nil {
		t.Fatal(err)
	}
	offered := make([]sim.Packet, packets)
	for i := range offered {
		offered[i] = sim.Packet{Port: uint32(i), Frame: make([]byte, 16)}
	}
	return sim.New(image).Run(offered)
}

func TestCountersHave96Bits(t *testing.T) {
	const show = "\nchigh r3, c, 0\nput r3, 0, 0, 8\ncread r3, c, 0\nput r3, 0, 8, 8"
	for code, want := range map[string]string{
		"cwrite 0xffffffffffffffff, c, 0\ncadd r3, c, 0, 2": "00000000000000010000000000000001",
		"csub r3, c, 0, 1":                   "00000000ffffffffffffffffffffffff",
		"csub r3, c, 0, 1\ncadd r3, c, 0, 3": "00000000000000000000000000000002",
	} {
		if results, _, err := runSource(t, "", code+show, 1); err != nil ||
			fmt.Sprintf("%x", results[0].Frame) != want {
			t.Errorf("%q: got %+v, %v; want %s", code, results, err, want)
		}
	}
}

func TestABrokenProgramFaults(t *testing.T) {
	for parse, want := range map[string]string{
		"get r3, 0, 9, 8":  "outside the frame",
		"cread r3, c, 1":   "no entry 1",
		"order 0\norder 1": "a turn already",
		"loop: jmp loop":   "still there",
	} {
		if _, _, err := runSource(t, parse, "", 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", parse, err, want)
		}
	}
}

func TestPipelinesOverlapUnlessPacketsShareAKey(t *testing.T) {
	const packets, afterOrder = 2 * isa.Pipelines, 4 * isa.CostHandOver
	for parse, want := range map[string]int{
		"order port": 2 * (isa.CostOrder + afterOrder),
		"order 7":    isa.CostOrder + packets*afterOrder,
	} {
		if _, cycles, err := runSource(t, parse, "", packets); err != nil || cycles != want {
			t.Errorf("%q: %d cycles (%v), want %d", parse, cycles, err, want)
		}
	}
}

func TestTheManualHasTheMachine(t *testing.T) {
	manual, err := os.ReadFile("../../docs/np5.md")
	if err != nil {
		t.Fatal(err)
	}
	for what, cost := range map[string]int{
		"jump not taken": isa.CostCompute, "Jump taken": isa.CostJump, "`pick`": isa.CostPick,
		"`get`, `put`": isa.CostFrame, "`crc`": isa.CostHash,
		"`report`": isa.CostSearch, "operand of a report": isa.CostWord,
		"`csub`": isa.CostCounterRead, "`count`": isa.CostCounterWrite,
		"waiting": isa.CostOrder, "`drop`": isa.CostHandOver, "back to search": isa.CostLoopBack,
	} {
		if row := fmt.Appendf(nil, "%s | %d |\n", what, cost); !bytes.Contains(manual, row) {
			t.Errorf("the cost table lacks %q", row)
		}
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range isa.Specs {
		if !bytes.Contains(readme, []byte("`"+spec.Mnemonic)) {
			t.Errorf("the README lacks %s", spec.Mnemonic)
		}
	}
}
