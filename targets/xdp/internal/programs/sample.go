package programs

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// ringWaiting is BPF_RB_AVAIL_DATA.
const ringWaiting = 0

// sample ends the work on a packet that the model has judged and that is no news, if the watcher
// wants those too. Its verdict is provisional, so no rule applies. Settled flows never come here.
func (c classifier) sample() {
	c.Label("sample")
	c.Comment("A watcher that samples also hears of the packets that change nothing.")
	c.Load(asm.R1, control(xdpabi.ControlWatched))
	c.Emit(asm.JNE.Imm(asm.R1, xdpabi.Sampling, "finish"), asm.JNE.Imm(news, 0, "finish"))
	for _, reason := range []bpfcode.Place{slot("settled"), packet(xdpabi.PacketProbe)} {
		c.Load(asm.R1, reason)
		c.Emit(asm.JNE.Imm(asm.R1, 0, "finish"))
	}
	c.countByClass()
	for _, m := range frame.Verdict {
		c.Copy(packet(xdpabi.PacketVerdict[m.Name]), slot(m.Name), asm.R1)
	}
	c.unlock()
	c.Set(packet(xdpabi.PacketNoNews), 1)
	c.Comment("Half of the ring is kept for verdicts.")
	c.Symbol(asm.R1, xdpabi.DigestsMap)
	c.Emit(asm.Mov.Imm(asm.R2, ringWaiting), asm.FnRingbufQuery.Call())
	c.Unless(asm.R0, asm.JGT, ringSize/2, c.output)
	c.Return(0)
}
