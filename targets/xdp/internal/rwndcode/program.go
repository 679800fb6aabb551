// Package rwndcode writes the eBPF that lowers TCP receive windows.
package rwndcode

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

const (
	maxPorts  = 1024
	tcpHeader = 20
)

// windows is a bank: a word for each state.
var windows = xdpabi.Table{Table: bundle.RwndTable, Words: 1, Cells: []int{0}}

// rowMask shows the verifier that a row lies within the two banks.
const rowMask = 511

// The program's stack.
var (
	locals = bpfcode.Packet.Extend("locals")

	blank     = locals.Array("blank_flow", 8, FlowValue.Size()/8)
	now       = locals.Add("now", 8)
	claim     = locals.Add("claim", 8) // these four are the meter, as it was under its lock
	lastBytes = locals.Add("last_bytes", 8)
	expiry    = locals.Add("expiry", 8)
	portFlows = locals.Add("port_flows", 4)
	chunk     = locals.Array("chunk", 4, 16)
	tcpPorts  = locals.Add("ports", 4) // these seven are the TCP header, as on the wire
	sequence  = locals.Add("sequence", 4)
	ack       = locals.Add("ack", 4)
	tcpOffset = locals.Array("offset_and_flags", 1, 2)
	tcpWindow = locals.Add("window", 2)
	checksum  = locals.Add("checksum", 2)
	_         = locals.Add("urgent", 2)
	index     = locals.Add("index", 4)
	inPort    = locals.Add("in_port", 4)
	limit     = locals.Add("limit", 4)
	lowered   = locals.Add("lowered_window", 2)
	segment   = locals.Add("segment", 2)
	option    = locals.Add("option_value", 2)
	kind      = locals.Add("option_kind", 1)
	length    = locals.Add("option_length", 1)
	scale     = locals.Add("scale", 1)
	scales    = locals.Add("scales", 1)
	shift     = locals.Add("shift", 1) // of this packet's window: 0 in a SYN
	active    = locals.Add("active", 1)
)

// The registers that outlive calls.
const (
	xdpContext = asm.R6
	flow       = asm.R7
	port       = asm.R8
	meter      = asm.R9
)

// program writes rwnd.Reference as eBPF.
type program struct{ *bpfcode.Function }

func local(f bpfcode.Field) bpfcode.Place { return locals.OnStack(f) }

var key = local(bpfcode.KeyWords)

// Object returns the firmware, which is the same for every policy.
func Object(b *bundle.Bundle) (*bpfcode.Object, error) {
	about := xdpabi.About{Signature: b.Signature(), BankSize: windows.End(), Tables: []xdpabi.Table{windows}}
	variables, err := about.Variables(about.BankSize + 8*(rowMask+1))
	p := program{&bpfcode.Function{
		Name: xdpabi.RwndProgram, Section: bpfcode.XDP,
		Doc: "Lowers the window of the TCP segments that enter by a controlled port, and passes everything on.",
	}}
	p.parse()
	p.dispatch()
	p.count()
	p.readMeter()
	p.chooseLimit()
	p.lower()
	p.rewrite()
	p.Label("pass")
	p.Return(bpfcode.XDPPass)
	return &bpfcode.Object{
		Doc: "A limiter of TCP receive windows for Linux XDP, compiled by wiresum. Until its maps are\nwritten, " +
			"it changes nothing.",
		Maps: []bpfcode.Map{
			{
				Name: FlowsMap, Type: ebpf.LRUHash, Entries: rwnd.Flows, Key: bpfcode.Key,
				Value: FlowValue, Doc: "Each direction whose handshake was seen.",
			},
			{
				Name: LimitsMap, Type: ebpf.Hash, Entries: rwnd.Flows, Key: bpfcode.Key,
				Doc: "A controller's limits, in bytes.",
			},
			{
				Name: PortsMap, Type: ebpf.Hash, Entries: maxPorts, Value: PortValue,
				Doc: "The controlled ports, by interface index.",
			},
			{
				Name: MetersMap, Type: ebpf.Hash, Entries: maxPorts, Value: MeterValue,
				Doc: "Their flows and bytes, in this epoch and the last.",
			},
			{
				Name: ClockMap, Type: ebpf.Array, Entries: 1, Value: WordValue,
				Doc: "If not zero, the time in microseconds.",
			},
		},
		Variables: variables,
		Functions: []*bpfcode.Function{p.Function},
	}, err
}

// transfer moves bytes between the stack and the frame, at the offset in R2.
func (p program) transfer(helper asm.BuiltinFunc, place bpfcode.Field, bytes int32) {
	p.Address(asm.R3, local(place))
	p.Emit(asm.Mov.Reg(asm.R1, xdpContext), asm.Mov.Imm(asm.R4, bytes), helper.Call(), asm.JNE.Imm(asm.R0, 0, "pass"))
}

// number reads a big-endian field.
func (p program) number(to asm.Register, f bpfcode.Field) {
	p.Load(to, local(f))
	p.Emit(asm.HostTo(asm.BE, to, map[int]asm.Size{2: asm.Half, 4: asm.Word}[f.Size]))
}

// keep leaves in r whichever of r and other is on the side of op.
func (p program) keep(r asm.Register, op asm.JumpOp, other asm.Register) {
	kept := p.NewLabel("kept")
	p.Emit(op.Reg(r, other, kept), asm.Mov.Reg(r, other))
	p.Label(kept)
}

// ahead leaves in r how far that sequence number is ahead of another, or 0.
func (p program) ahead(r, of asm.Register) {
	p.Emit(asm.Sub.Reg32(r, of))
	p.Unless(r, asm.JLE, 1<<31-1, func() { p.Emit(asm.Mov.Imm(r, 0)) })
}

func (p program) jumpIfFlag(flag int32, label string) {
	p.Load(asm.R1, local(bpfcode.PacketFlags))
	p.Emit(asm.JSet.Imm(asm.R1, flag, label))
}

func (p program) jumpUnlessFlag(flag int32, label string) {
	p.Load(asm.R1, local(bpfcode.PacketFlags))
	p.Emit(asm.And.Imm(asm.R1, flag), asm.JEq.Imm(asm.R1, 0, label))
}

// turnKey sets the key's direction to the packet's, or to the opposite.
func (p program) turnKey(opposite int32) {
	last := local(bpfcode.KeyWords.At(4))
	p.Load(asm.R1, last)
	p.Load(asm.R2, local(bpfcode.PacketFromHigh))
	p.Emit(
		asm.LSh.Imm(asm.R1, 64-FromHighBit), asm.RSh.Imm(asm.R1, 64-FromHighBit),
		asm.Xor.Imm(asm.R2, opposite), asm.LSh.Imm(asm.R2, FromHighBit), asm.Or.Reg(asm.R1, asm.R2),
	)
	p.Store(last, asm.R1)
}

func (p program) parse() {
	p.Emit(asm.Mov.Reg(xdpContext, asm.R1), asm.FnXdpGetBuffLen.Call())
	p.Store(local(bpfcode.PacketBytes), asm.R0)
	p.Copy(local(inPort), bpfcode.XDPIngress.In(xdpContext), asm.R1)
	p.Load(bpfcode.Frame, bpfcode.XDPContext.Data.In(xdpContext))
	p.Load(bpfcode.FrameEnd, bpfcode.XDPContext.End.In(xdpContext))
	p.Parse(locals)
	for _, reason := range []bpfcode.Field{bpfcode.PacketSkip, bpfcode.PacketUDP} {
		p.Load(asm.R1, local(reason))
		p.Emit(asm.JNE.Imm(asm.R1, 0, "pass"))
	}
	p.Load(asm.R2, local(bpfcode.PacketTransportOffset))
	p.transfer(asm.FnXdpLoadBytes, tcpPorts, tcpHeader)
	p.turnKey(0)
}

func (p program) dispatch() {
	p.jumpIfFlag(rwnd.RST, "forget")
	p.jumpIfFlag(rwnd.SYN, "syn")
	p.Comment("A flow whose handshake was missed has an unknown scale, and is left alone.")
	p.jumpUnlessFlag(rwnd.ACK, "pass")
	p.findPort()
	p.Lookup(FlowsMap, key, "pass")
	p.Emit(asm.Mov.Reg(flow, asm.R0))
	p.Load(asm.R1, FlowAgreed.In(flow))
	p.Emit(asm.JEq.Imm(asm.R1, 0, "pass"))
	p.Copy(local(shift), FlowScale.In(flow), asm.R1)
	p.Set(local(active), 0)
	p.Goto("count")

	p.Label("forget")
	p.Address(asm.R2, key)
	p.Symbol(asm.R1, FlowsMap)
	p.Emit(asm.FnMapDeleteElem.Call())
	p.Goto("pass")

	p.Label("syn")
	p.readOptions()
	p.agreeOpposite()
	p.findPort()
	p.beginFlow()
}

func (p program) findPort() {
	p.Lookup(PortsMap, local(inPort), "pass")
	p.Emit(asm.Mov.Reg(port, asm.R0))
	p.Lookup(MetersMap, local(inPort), "pass")
	p.Emit(asm.Mov.Reg(meter, asm.R0))
}

func (p program) count() {
	news := asm.R2
	p.Label("count")
	p.Set(local(index), 0)
	p.Lookup(ClockMap, local(index), "pass")
	p.Load(asm.R0, Word.In(asm.R0))
	p.Unless(asm.R0, asm.JNE, 0, func() { p.Emit(asm.FnKtimeGetNs.Call(), asm.Div.Imm(asm.R0, 1000)) })
	p.Store(local(now), asm.R0)
	p.Comment("Every CPU that receives from the port shares its meter.")
	p.Address(asm.R1, MeterLock.In(meter))
	p.Emit(asm.FnSpinLock.Call())

	p.Comment("In a new epoch, the port's counts become the last epoch's, or zero after a gap.")
	p.Load(asm.R0, local(now))
	p.Load(asm.R1, MeterEpoch.In(meter))
	p.Emit(asm.RSh.Imm(asm.R0, rwnd.EpochBits), asm.JLE.Reg(asm.R0, asm.R1, "same_epoch"))
	p.Store(MeterEpoch.In(meter), asm.R0)
	p.Emit(asm.Sub.Reg(asm.R0, asm.R1))
	restart := func() {
		p.Set(MeterBytes.In(meter), 0)
		p.Set(MeterFlows.In(meter), 0)
		p.Set(MeterClaim.In(meter), 0)
	}
	p.Unless(asm.R0, asm.JEq, 1, restart)
	p.Copy(MeterLastBytes.In(meter), MeterBytes.In(meter), asm.R1)
	p.Copy(MeterLastFlows.In(meter), MeterFlows.In(meter), asm.R1)
	p.Copy(MeterLastClaim.In(meter), MeterClaim.In(meter), asm.R1)
	restart()

	p.Label("same_epoch")
	p.Comment("Count what is newly acknowledged, and the flow once in each epoch.")
	p.Increment(FlowPackets.In(flow), asm.R1)
	p.number(news, ack)
	p.Load(asm.R1, FlowAcked.In(flow))
	p.ahead(news, asm.R1)
	for _, total := range []bpfcode.Place{FlowAcked.In(flow), FlowBytes.In(flow), MeterBytes.In(meter)} {
		p.AddTo(total, news, asm.R1)
	}
	p.Unless(news, asm.JEq, 0, func() { p.Set(local(active), 1) })
	p.Load(asm.R1, local(active))
	p.Emit(asm.JEq.Imm(asm.R1, 0, "counted"))
	p.Comment("A flow claims the lead with its bytes, and a young one denies it to all.")
	p.Load(asm.R2, FlowBytes.In(flow))
	p.Unless(asm.R2, asm.JGE, rwnd.YoungBytes, func() { p.Constant(asm.R2, rwnd.Claim(0)) })
	p.Load(asm.R1, MeterClaim.In(meter))
	p.keep(asm.R2, asm.JGE, asm.R1)
	p.Store(MeterClaim.In(meter), asm.R2)
	p.Load(asm.R2, MeterEpoch.In(meter))
	p.Load(asm.R3, FlowEpoch.In(flow))
	p.Emit(asm.JEq.Reg(asm.R2, asm.R3, "counted"))
	p.Store(FlowEpoch.In(flow), asm.R2)
	p.Increment(MeterFlows.In(meter), asm.R1)
	p.Label("counted")
}

// readMeter takes what the policy needs, and unlocks: no map can be looked up under a lock.
func (p program) readMeter() {
	p.Comment("A new beat renews the controller's lease.")
	p.Load(asm.R3, local(now))
	p.Load(asm.R1, PortBeat.In(port))
	p.Load(asm.R2, MeterBeat.In(meter))
	p.Emit(asm.JEq.Reg(asm.R1, asm.R2, "same_beat"))
	p.Store(MeterBeat.In(meter), asm.R1)
	p.Load(asm.R1, PortLease.In(port))
	p.Emit(asm.Add.Reg(asm.R1, asm.R3))
	p.Store(MeterExpiry.In(meter), asm.R1)
	p.Label("same_beat")
	p.Copy(local(expiry), MeterExpiry.In(meter), asm.R1)
	p.Copy(local(lastBytes), MeterLastBytes.In(meter), asm.R1)
	higher := func(to, this, last bpfcode.Field) {
		p.Load(asm.R1, this.In(meter))
		p.Load(asm.R2, last.In(meter))
		p.keep(asm.R1, asm.JGE, asm.R2)
		p.Store(local(to), asm.R1)
	}
	higher(claim, MeterClaim, MeterLastClaim)
	higher(portFlows, MeterFlows, MeterLastFlows)
	p.Address(asm.R1, MeterLock.In(meter))
	p.Emit(asm.FnSpinUnlock.Call())
}

func (p program) chooseLimit() {
	entry := bpfcode.Field{Name: "bytes", Size: 4}.In(asm.R0)
	p.Load(asm.R3, local(now))
	p.Load(asm.R1, local(expiry))
	p.Emit(asm.JGE.Reg(asm.R3, asm.R1, "policy"))
	p.Copy(local(limit), PortNewcomer.In(port), asm.R1)
	p.Lookup(LimitsMap, key, "chosen")
	p.Copy(local(limit), entry, asm.R1)
	p.Goto("chosen")

	p.Label("policy")
	p.Comment("Without a controller, the state picks a row of the live bank.")
	p.Set(local(limit), 0)
	row, value := asm.R4, asm.R2
	p.Symbol(asm.R0, xdpabi.ControlVariable)
	p.Load(asm.R1, xdpabi.ControlLive.In(asm.R0))
	p.Emit(asm.JEq.Imm32(asm.R1, 0, "chosen"), asm.RSh.Imm(asm.R1, xdpabi.UpperBit))
	p.Emit(asm.And.Imm(asm.R1, 1), asm.Neg.Imm(asm.R1, 0), asm.Mov.Imm(row, int32(rwnd.Rows)), asm.And.Reg(row, asm.R1))
	// Each edge that the value has reached adds a stride, without a branch.
	step := func(stride int32) {
		p.Emit(asm.Sub.Imm(asm.R1, 1), asm.Sub.Reg(asm.R1, value), asm.ArSh.Imm(asm.R1, 63),
			asm.And.Imm(asm.R1, stride), asm.Add.Reg(row, asm.R1))
	}
	p.Load(value, FlowBytes.In(flow))
	p.Load(asm.R1, local(claim))
	p.Emit(asm.JLT.Reg(value, asm.R1, "following"))
	p.Emit(asm.Add.Imm(row, rwnd.Leading))
	p.Goto("staged")
	p.Label("following")
	for _, edge := range rwnd.SentEdges() {
		p.Constant(asm.R1, edge)
		step(1)
	}
	p.Label("staged")
	p.Load(value, local(portFlows))
	for _, edge := range rwnd.FlowEdges() {
		p.Constant(asm.R1, edge)
		step(rwnd.Stages)
	}
	p.Load(value, local(lastBytes))
	for _, edge := range []bpfcode.Field{PortMedium, PortHigh} {
		p.Load(asm.R1, edge.In(port))
		step(rwnd.Stages * rwnd.FlowBins)
	}
	p.Symbol(asm.R0, xdpabi.BanksVariable)
	p.Emit(asm.And.Imm(row, rowMask), asm.LSh.Imm(row, 3), asm.Add.Reg(asm.R0, row))
	p.Comment("A faster or longer path needs larger windows.")
	p.Load(value, entry)
	p.Load(asm.R1, PortDoublings.In(port))
	p.Emit(asm.LSh.Reg(value, asm.R1), asm.Mov.Imm(asm.R1, rwnd.MaxWindow))
	p.keep(value, asm.JLE, asm.R1)
	p.Store(local(limit), value)
	p.Label("chosen")
}

// newWindow holds the window from lower to rewrite.
const newWindow = asm.R5

func (p program) lower() {
	want, promised, by := asm.R2, asm.R3, asm.R4
	p.number(newWindow, tcpWindow)
	p.number(asm.R0, ack)
	p.Load(by, local(shift))
	p.Load(promised, FlowEdge.In(flow))
	p.ahead(promised, asm.R0)
	p.Load(want, local(limit))
	p.Unless(want, asm.JEq, 0, func() {
		p.Comment("A duplicate keeps its window, or it would not count as one.")
		p.Load(asm.R1, local(active))
		p.Unless(asm.R1, asm.JNE, 0, func() { p.Emit(asm.Mov.Imm(want, 0)) })
		p.Comment("Allow a segment, rounded up to the scale, and what was promised, rounded down (RFC 7323, 2.4).")
		p.Load(asm.R1, FlowSegment.In(flow))
		p.keep(want, asm.JGE, asm.R1)
		p.Emit(asm.Sub.Imm(want, 1), asm.RSh.Reg(want, by), asm.Add.Imm(want, 1))
		p.Emit(asm.Mov.Reg(asm.R1, promised), asm.RSh.Reg(asm.R1, by))
		p.keep(want, asm.JGE, asm.R1)
		p.keep(newWindow, asm.JLE, want)
	})
	p.Emit(asm.Mov.Reg(asm.R1, newWindow), asm.LSh.Reg(asm.R1, by),
		asm.JLE.Reg(asm.R1, promised, "same_edge"), asm.Add.Reg(asm.R1, asm.R0))
	p.Store(FlowEdge.In(flow), asm.R1)
	p.Label("same_edge")
	p.jumpUnlessFlag(rwnd.SYN, "rewrite")
	p.Store(FlowOffered.In(flow), newWindow)
}
