package programs

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

const classifierName = "wiresum_classify"

// The classifier returns wantsHead, which is no action, to be called again once the length of the
// head is not headUnread.
const wantsHead, headUnread = 1 << 15, 0xff

// The classifier's registers, beside the model's.
const (
	packetBase  = asm.R6
	controlBase = infer.Bank // once the model is done with it
)

func packet(f bpfcode.Field) bpfcode.Place  { return f.In(packetBase) }
func flow(f bpfcode.Field) bpfcode.Place    { return f.In(infer.Flow) }
func slot(member string) bpfcode.Place      { return flow(xdpabi.InFlow(member)) }
func cpu(f bpfcode.Field) bpfcode.Place     { return f.In(infer.CPU) }
func control(f bpfcode.Field) bpfcode.Place { return f.In(controlBase) }

// The halves of the words that a controller writes at once.
func half(f bpfcode.Field, which int) bpfcode.Field {
	f.Size /= 2
	f.Offset += which * f.Size
	return f
}

type classifier struct {
	*bpfcode.Function
	table     bundle.Frame
	window    int32
	byMargin  bool
	wantsHead bool
	model     *infer.Model
}

// classify puts the rare paths first and the model last, so that no branch has
// to span the model, however long that is.
func classify(program *ir.Program, table bundle.Frame, m *infer.Model) (*bpfcode.Function, error) {
	c := classifier{
		table: table, window: int32(program.Window), byMargin: program.Settling().ByMargin,
		wantsHead: len(program.HeadFields()) > 0, model: m,
		Function: &bpfcode.Function{
			Name: classifierName, Section: bpfcode.Subprogram, Argument: xdpabi.Packet,
			Doc: "Classifies a parsed packet, and returns its action. r6 is the packet, r7 its slot, r9 this\n" +
				"CPU's counters, and r8 the flow's bank or the control. Until a flow has settled, its bucket stays\n" +
				"locked while it is read and written, so its packets take turns, whichever CPUs they arrive on.",
		},
	}
	c.begin()
	c.findBucket()
	c.prepare()
	c.findFlow("recognized")
	c.lock()
	c.Label("search")
	c.findFlow("known_flow")
	c.claimSlot()
	c.startFlow()
	c.skip()
	c.recognize()
	c.goOn()
	c.countPacket()
	c.Label("window_over")
	c.Symbol(controlBase, xdpabi.ControlVariable)
	c.Load(asm.R0, slot("class_id"))
	c.Emit(asm.Mov.Imm(news, 0))
	c.finish()
	c.sample()
	c.Label("inside_window")
	if err := c.observe(); err != nil {
		return nil, err
	}
	if err := m.Emit(c.Function); err != nil {
		return nil, err
	}
	c.judge()
	return c.Function, nil
}

func (c classifier) begin() {
	c.Emit(asm.JEq.Imm(asm.R1, 0, "no_action"), asm.Mov.Reg(packetBase, asm.R1))
	c.Load(asm.R1, packet(bpfcode.PacketSkip))
	c.Emit(asm.JNE.Imm(asm.R1, 0, "skipped"))
}

func (c classifier) findCounters() {
	c.Lookup(xdpabi.CountersMap, packet(xdpabi.PacketProbe), "no_action")
	c.Emit(asm.Mov.Reg(infer.CPU, asm.R0))
}

func (c classifier) skip() {
	c.Label("collision")
	c.Comment("A packet that is not classified is counted by its reason, and left alone.")
	c.unlock()
	c.Emit(asm.Mov.Imm(asm.R1, int32(traffic.Collision)))
	c.Goto("skipped")
	c.Label("no_model")
	c.Emit(asm.Mov.Imm(asm.R1, int32(traffic.NoModel)))
	c.Label("skipped")
	c.Store(packet(bpfcode.PacketSkip), asm.R1)
	c.findCounters()
	c.Load(asm.R1, packet(bpfcode.PacketSkip))
	c.Emit(asm.And.Imm(asm.R1, frame.SkipCounters-1), asm.LSh.Imm(asm.R1, 3), asm.Add.Reg(asm.R1, infer.CPU))
	c.Increment(xdpabi.CountSkipped.In(asm.R1), asm.R2)
	c.Label("no_action")
	c.Return(0)
}
