package programs

import (
	"math"
	"math/bits"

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
	table  bundle.Frame
	window int32
	model  *infer.Model
}

// classify puts the rare paths first and the model last, so that no branch has
// to span the model, however long that is.
func classify(program *ir.Program, table bundle.Frame, m *infer.Model) (*bpfcode.Function, error) {
	c := classifier{table: table, window: int32(program.Window), model: m, Function: &bpfcode.Function{
		Name: classifierName, Section: bpfcode.Subprogram, Argument: xdpabi.Packet,
		Doc: "Classifies a parsed packet, and returns its treatment. r6 is the packet, r7 its slot, r9 this\n" +
			"CPU's counters, and r8 the flow's bank or the control. The slot stays locked while it is read\n" +
			"and written, so the packets of a flow take turns, whichever CPUs they arrive on.",
	}}
	c.begin()
	c.findSlot()
	c.fetchSlot()
	c.claimSlot()
	c.startFlow()
	c.skip()
	c.countPacket()
	c.Label("window_over")
	c.Symbol(controlBase, xdpabi.ControlVariable)
	c.Load(asm.R0, slot("class_id"))
	c.Emit(asm.Mov.Imm(news, 0))
	c.finish()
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
	c.Emit(asm.JEq.Imm(asm.R1, 0, "untreated"), asm.Mov.Reg(packetBase, asm.R1))
	c.Load(asm.R1, packet(bpfcode.PacketSkip))
	c.Emit(asm.JNE.Imm(asm.R1, 0, "skipped"))
}

func (c classifier) findCounters() {
	c.Lookup(xdpabi.CountersMap, packet(xdpabi.PacketProbe), "untreated")
	c.Emit(asm.Mov.Reg(infer.CPU, asm.R0))
}

// findSlot is xdpabi.Slot.
func (c classifier) findSlot() {
	sum, slotBits := asm.R0, int32(bits.TrailingZeros(uint(c.table.Slots)))
	c.Comment("Hash the key to a slot.")
	c.Emit(asm.Mov.Imm(sum, 0))
	for i := range bpfcode.KeyWords.Length {
		c.Load(asm.R1, packet(bpfcode.KeyWords.At(i)))
		c.Constant(asm.R2, xdpabi.HashFactors[i])
		c.Emit(asm.Mul.Reg(asm.R1, asm.R2), asm.Add.Reg(sum, asm.R1))
	}
	c.Constant(asm.R2, xdpabi.HashFactors[bpfcode.KeyWords.Length])
	c.Emit(asm.Mov.Reg(asm.R1, sum), asm.RSh.Imm(asm.R1, 32), asm.Xor.Reg(sum, asm.R1), asm.Mul.Reg(sum, asm.R2))
	c.Emit(asm.RSh.Imm(sum, 1), asm.RSh.Imm(sum, 63-slotBits)) // a table of one slot needs all 64
	c.Load(asm.R1, packet(xdpabi.PacketProbe))
	c.Emit(asm.LSh.Imm(asm.R1, slotBits), asm.Or.Reg(sum, asm.R1))
	c.Store(packet(xdpabi.PacketSlot), sum)
	c.Lookup(xdpabi.FlowsMap, packet(xdpabi.PacketSlot), "untreated")
	c.Emit(asm.Mov.Reg(infer.Flow, asm.R0))
}

// fetchSlot starts the cache misses of all the slot's lines, and does what
// needs no slot while they last. Then it takes the lock.
func (c classifier) fetchSlot() {
	const cacheLine, most = 64, 8
	c.Comment("These loads only fetch the slot.")
	last := min(c.model.Slot.Size(), most*cacheLine) - 8
	for offset := xdpabi.FlowKey.Offset; offset < last+cacheLine; offset += cacheLine {
		c.Load(asm.R1, flow(bpfcode.Field{Offset: min(offset, last), Size: 8}))
	}
	c.findCounters()
	c.Comment("A probe brings its time, and the model that a new flow would get.")
	c.Load(asm.R1, packet(xdpabi.PacketProbe))
	c.Unless(asm.R1, asm.JNE, 0, func() {
		c.Emit(asm.FnKtimeGetCoarseNs.Call())
		c.Store(packet(xdpabi.PacketNow), asm.R0)
		c.Symbol(asm.R1, xdpabi.ControlVariable)
		c.Copy(packet(xdpabi.PacketLive), xdpabi.ControlLive.In(asm.R1), asm.R1)
	})
	c.Load(asm.R1, packet(half(xdpabi.PacketLive, 0)))
	c.Emit(asm.JEq.Imm(asm.R1, 0, "no_model"))
	c.Address(asm.R1, flow(xdpabi.FlowLock))
	c.Emit(asm.FnSpinLock.Call())
}

func (c classifier) unlock() {
	c.Address(asm.R1, flow(xdpabi.FlowLock))
	c.Emit(asm.FnSpinUnlock.Call())
}

// notOpening leaves zero in a register exactly for a SYN without ACK.
func (c classifier) notOpening(r asm.Register) {
	c.Load(r, packet(bpfcode.PacketFlags))
	c.Emit(asm.And.Imm(r, traffic.SYN|traffic.ACK), asm.Xor.Imm(r, traffic.SYN))
}

func (c classifier) claimSlot() {
	otherRun, otherFlow := asm.R3, asm.R0
	c.Comment("The slot is this flow's if run and key are equal. A SYN without ACK restarts it.")
	c.Load(otherRun, packet(xdpabi.PacketRun))
	c.Load(asm.R1, slot("run"))
	c.Emit(asm.Xor.Reg(otherRun, asm.R1), asm.Mov.Reg(otherFlow, otherRun))
	for i := range bpfcode.KeyWords.Length {
		c.Load(asm.R1, packet(bpfcode.KeyWords.At(i)))
		c.Load(asm.R2, flow(xdpabi.FlowKey.At(i)))
		c.Emit(asm.Xor.Reg(asm.R1, asm.R2), asm.Or.Reg(otherFlow, asm.R1))
	}
	c.Unless(otherFlow, asm.JNE, 0, func() {
		c.notOpening(asm.R1)
		c.Emit(asm.JNE.Imm(asm.R1, 0, "count_packet"))
		c.Goto("start_flow")
	})
	c.Load(asm.R1, slot("packets"))
	c.Emit(asm.JEq.Imm(asm.R1, 0, "empty"), asm.JNE.Imm(otherRun, 0, "empty"))
	c.Comment("Another flow keeps its slot until it is idle. Signed, as another CPU may have read the clock later.")
	c.Load(asm.R1, packet(xdpabi.PacketNow))
	c.Load(asm.R2, slot("last_seen"))
	c.Emit(asm.Sub.Reg(asm.R1, asm.R2))
	c.Constant(asm.R2, uint64(c.table.Idle().Nanoseconds()))
	c.Emit(asm.JSLE.Reg(asm.R1, asm.R2, "collision"))
	c.Increment(cpu(xdpabi.Count(frame.FlowEvicted)), asm.R1)
	c.Goto("start_flow")
	c.Label("empty")
	c.Increment(cpu(xdpabi.Count(frame.SlotFilled)), asm.R1)
}

func (c classifier) startFlow() {
	c.Label("start_flow")
	c.Comment("A new flow gets the live model, and keeps it for its window.")
	c.Increment(cpu(xdpabi.Count(frame.FlowStarted)), asm.R1)
	for i := range bpfcode.KeyWords.Length {
		c.Copy(flow(xdpabi.FlowKey.At(i)), packet(bpfcode.KeyWords.At(i)), asm.R1)
	}
	c.Copy(slot("run"), packet(xdpabi.PacketRun), asm.R1)
	c.Copy(slot("version"), packet(half(xdpabi.PacketLive, 0)), asm.R1)
	c.Copy(slot("bank"), packet(half(xdpabi.PacketLive, 1)), asm.R1)
	c.Copy(slot("began_high"), packet(bpfcode.PacketFromHigh), asm.R1)
	c.notOpening(asm.R1)
	c.Nonzero(asm.R1)
	c.Load(asm.R2, packet(bpfcode.PacketUDP))
	c.Emit(asm.Xor.Imm(asm.R2, 1), asm.And.Reg(asm.R1, asm.R2))
	c.Store(slot("midstream"), asm.R1)
	for _, name := range []string{"packets", "position", "class_id", "settled", "cut_off"} {
		c.Set(slot(name), 0)
	}
	c.Goto("count_packet")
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
	c.Label("untreated")
	c.Return(0)
}

func (c classifier) countPacket() {
	c.Label("count_packet")
	c.Comment("The model sees a flow's first %d packets, unless the flow is cut off.", c.window)
	c.Copy(slot("last_seen"), packet(xdpabi.PacketNow), asm.R1)
	c.Load(asm.R1, slot("packets"))
	c.Emit(asm.JEq.Imm(asm.R1, math.MaxUint16, "window_over"), asm.Add.Imm(asm.R1, 1))
	c.Store(slot("packets"), asm.R1)
	c.Emit(asm.JGT.Imm(asm.R1, c.window, "window_over"))
	c.Load(asm.R1, slot("cut_off"))
	c.Emit(asm.JEq.Imm(asm.R1, 0, "inside_window"))
}
