package bpfcode

import (
	"strings"
	"testing"

	"github.com/cilium/ebpf/asm"
)

func TestFaultyFunctionsAreRefused(t *testing.T) {
	for want, write := range map[string]func(*Function){
		"no label nowhere": func(f *Function) { f.Goto("nowhere") },
		"refers to absent": func(f *Function) { f.Symbol(asm.R1, "absent") },
		"spans 40000": func(f *Function) {
			f.Unless(asm.R1, asm.JEq, 0, func() {
				for range 20000 {
					f.Constant(asm.R1, 1<<40)
				}
			})
		},
	} {
		f := &Function{Name: "faulty", Section: XDP}
		write(f)
		f.Return(XDPPass)
		if _, err := (&Object{Functions: []*Function{f}}).ELF(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestListing(t *testing.T) {
	s := NewStruct("flow")
	s.Add("class", 1)
	packets := s.Add("packets", 2)
	f := &Function{Name: "count", Section: Subprogram, Doc: "Counts.", Argument: s}
	f.Comment("A pointer may be null.")
	f.Unless(asm.R1, asm.JEq, 0, func() { f.Increment(packets.In(asm.R1), asm.R2) })
	f.Emit(asm.FnKtimeGetCoarseNs.Call(), asm.Return())
	const want = `
; Counts.
function count, in section .text
         0  u8  flow.class
         2  u16 flow.packets

        ; A pointer may be null.
     0  if r1 == 0 goto past_1
     1  r2 = *(u16 *)(r1 + 2)               ; flow.packets
     2  r2 += 1
     3  *(u16 *)(r1 + 2) = r2               ; flow.packets
past_1:
     4  call bpf_ktime_get_coarse_ns
     5  exit
`
	if got := string((&Object{Functions: []*Function{f}}).Listing()); got != want {
		t.Errorf("got:\n%s", got)
	}
}
