package programs

import (
	"math"
	"math/bits"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

const wayBits = 2 // of traffic.Ways

// lockedBucket keeps the bucket's address, once infer.Flow has moved on to a slot. It is zero for a
// packet that takes no lock.
var lockedBucket = bpfcode.Field{Name: "bucket", Offset: -8, Size: 8}.In(asm.RFP)

// findBucket is xdpabi.Slot.
func (c classifier) findBucket() {
	sum, bucketBits := asm.R0, int32(bits.TrailingZeros(uint(c.table.Slots)))-wayBits
	c.Comment("Hash the key to a bucket.")
	c.Emit(asm.Mov.Imm(sum, 0))
	for i := range bpfcode.KeyWords.Length {
		c.Load(asm.R1, packet(bpfcode.KeyWords.At(i)))
		c.Constant(asm.R2, xdpabi.HashFactors[i])
		c.Emit(asm.Mul.Reg(asm.R1, asm.R2), asm.Add.Reg(sum, asm.R1))
	}
	c.Constant(asm.R2, xdpabi.HashFactors[bpfcode.KeyWords.Length])
	c.Emit(asm.Mov.Reg(asm.R1, sum), asm.RSh.Imm(asm.R1, 32), asm.Xor.Reg(sum, asm.R1), asm.Mul.Reg(sum, asm.R2))
	c.Store(packet(xdpabi.PacketHash), sum)
	c.Emit(asm.RSh.Imm(sum, 1), asm.RSh.Imm(sum, 63-bucketBits)) // a table of one bucket needs all 64
	c.Load(asm.R1, packet(xdpabi.PacketProbe))
	c.Emit(asm.LSh.Imm(asm.R1, bucketBits), asm.Or.Reg(sum, asm.R1))
	c.Store(packet(xdpabi.PacketSlot), sum)
	c.Lookup(xdpabi.FlowsMap, packet(xdpabi.PacketSlot), "no_action")
	c.Emit(asm.Mov.Reg(infer.Flow, asm.R0))
	c.Store(lockedBucket, infer.Flow)
}

// prepare starts the cache misses of the bucket and of its first slot, which
// most flows have, and does what needs neither while they last.
func (c classifier) prepare() {
	c.Comment("These loads only fetch the bucket.")
	c.Load(asm.R1, flow(xdpabi.BucketHashes.At(0)))
	c.Load(asm.R1, c.inWay(0, xdpabi.InFlow("settled")))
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
}

// lock first asks for the payload, since no helper can fetch that under the lock.
func (c classifier) lock() {
	if c.wantsHead {
		c.Load(asm.R1, packet(xdpabi.PacketHeadLength))
		c.Load(asm.R2, packet(bpfcode.PacketPayload))
		c.Unless(asm.R2, asm.JEq, 0, func() { c.Unless(asm.R1, asm.JNE, headUnread, func() { c.Return(wantsHead) }) })
	}
	c.Load(asm.R1, lockedBucket)
	c.Emit(asm.FnSpinLock.Call())
}

func (c classifier) unlock() {
	c.Load(asm.R1, lockedBucket)
	c.Unless(asm.R1, asm.JEq, 0, func() { c.Emit(asm.FnSpinUnlock.Call()) })
}

// inWay returns a field of one of the bucket's slots.
func (c classifier) inWay(way int, f bpfcode.Field) bpfcode.Place {
	f.Offset += xdpabi.Bucket.Size() + way*c.model.Slot.Size()
	return flow(f)
}

// enterWay moves infer.Flow from the bucket to the slot of the way in R5. That
// goes through memory, so that the verifier walks the rest once for all ways.
func (c classifier) enterWay() {
	c.Load(asm.R1, packet(xdpabi.PacketSlot))
	c.Emit(asm.LSh.Imm(asm.R1, wayBits), asm.Or.Reg(asm.R1, asm.R5))
	c.Store(packet(xdpabi.PacketSlot), asm.R1)
	c.Load(asm.R1, packet(xdpabi.PacketSlot))
	c.Emit(asm.And.Imm(asm.R1, traffic.Ways-1), asm.Mul.Imm(asm.R1, int32(c.model.Slot.Size())))
	c.Emit(asm.Add.Reg(infer.Flow, asm.R1), asm.Add.Imm(infer.Flow, int32(xdpabi.Bucket.Size())))
}

// findFlow leaves for a label with the way in R5, if the bucket has the flow.
func (c classifier) findFlow(found string) {
	const hash, differences = asm.R4, asm.R0
	c.Comment("A slot is this flow's if run and key are equal.")
	c.Load(hash, packet(xdpabi.PacketHash))
	for way := range traffic.Ways {
		next := c.NewLabel("other_way")
		c.Load(asm.R1, flow(xdpabi.BucketHashes.At(way)))
		c.Emit(asm.JNE.Reg(asm.R1, hash, next))
		c.Load(differences, packet(xdpabi.PacketRun))
		c.Load(asm.R1, c.inWay(way, xdpabi.InFlow("run")))
		c.Emit(asm.Xor.Reg(differences, asm.R1))
		for i := range bpfcode.KeyWords.Length {
			c.Load(asm.R1, packet(bpfcode.KeyWords.At(i)))
			c.Load(asm.R2, c.inWay(way, xdpabi.FlowKey.At(i)))
			c.Emit(asm.Xor.Reg(asm.R1, asm.R2), asm.Or.Reg(differences, asm.R1))
		}
		c.Emit(asm.Mov.Imm(asm.R5, int32(way)), asm.JEq.Imm(differences, 0, found))
		c.Label(next)
	}
}

// quietTime is signed, as another CPU may have read the clock later.
func (c classifier) quietTime(r asm.Register, lastSeen bpfcode.Place) {
	c.Load(r, packet(xdpabi.PacketNow))
	c.Load(asm.R1, lastSeen)
	c.Emit(asm.Sub.Reg(r, asm.R1))
}

// claimSlot follows traffic.Progress.Worth.
func (c classifier) claimSlot() {
	const worth, quiet, least, chosen = asm.R0, asm.R3, asm.R4, asm.R5
	c.Comment("A new flow takes the slot that is worth the least, but never a live flow's.")
	c.Constant(least, uint64(traffic.Live))
	c.Emit(asm.Mov.Imm(chosen, traffic.Ways))
	for way := range traffic.Ways {
		member := func(name string) bpfcode.Place { return c.inWay(way, xdpabi.InFlow(name)) }
		ranked, weighed, next := c.NewLabel("ranked"), c.NewLabel("weighed"), c.NewLabel("other_way")
		c.Emit(asm.Mov.Imm(worth, int32(traffic.Empty)))
		c.Load(asm.R1, member("packets"))
		c.Emit(asm.JEq.Imm(asm.R1, 0, weighed))
		c.Load(asm.R1, member("run"))
		c.Load(asm.R2, packet(xdpabi.PacketRun))
		c.Emit(asm.JNE.Reg(asm.R1, asm.R2, weighed))
		c.quietTime(quiet, member("last_seen"))
		c.Constant(worth, uint64(traffic.Ended))
		c.Load(asm.R1, member("fins"))
		c.Emit(asm.JEq.Imm(asm.R1, traffic.Closed, ranked))
		c.Constant(worth, uint64(traffic.Unconfirmed))
		c.Constant(asm.R2, uint64(c.table.Brief()))
		c.Load(asm.R1, member("established"))
		c.Unless(asm.R1, asm.JEq, 0, func() {
			c.Constant(worth, uint64(traffic.Idle))
			c.Constant(asm.R2, uint64(c.table.Idle()))
		})
		c.Emit(asm.JSLE.Reg(quiet, asm.R2, next))
		c.Label(ranked)
		c.Emit(asm.Sub.Reg(worth, quiet))
		c.Label(weighed)
		c.Emit(asm.JGE.Reg(worth, least, next), asm.Mov.Reg(least, worth), asm.Mov.Imm(chosen, int32(way)))
		c.Label(next)
	}
	c.Emit(asm.JGE.Imm(chosen, traffic.Ways, "collision"))
	c.Unless(least, asm.JNE, int32(traffic.Empty), func() { c.Increment(cpu(xdpabi.Count(frame.SlotFilled)), asm.R1) })
	c.Constant(asm.R2, uint64(traffic.Ended))
	c.Emit(asm.JLE.Reg(least, asm.R2, "claimed"))
	c.Increment(cpu(xdpabi.Count(frame.FlowEvicted)), asm.R1)
	c.Label("claimed")
	c.Emit(asm.Mov.Reg(asm.R2, chosen), asm.LSh.Imm(asm.R2, 2), asm.Add.Reg(asm.R2, infer.Flow))
	c.Copy(xdpabi.BucketHashes.In(asm.R2), packet(xdpabi.PacketHash), asm.R1)
	c.enterWay()
	for i := range bpfcode.KeyWords.Length {
		c.Copy(flow(xdpabi.FlowKey.At(i)), packet(bpfcode.KeyWords.At(i)), asm.R1)
	}
}

// notOpening leaves zero in a register exactly for a SYN without ACK.
func (c classifier) notOpening(r asm.Register) {
	c.Load(r, packet(bpfcode.PacketFlags))
	c.Emit(asm.And.Imm(r, traffic.SYN|traffic.ACK), asm.Xor.Imm(r, traffic.SYN))
}

func (c classifier) startFlow() {
	c.Label("start_flow")
	c.Increment(cpu(xdpabi.Count(frame.FlowStarted)), asm.R1)
	c.Copy(slot("run"), packet(xdpabi.PacketRun), asm.R1)
	c.Copy(slot("began_high"), packet(bpfcode.PacketFromHigh), asm.R1)
	c.notOpening(asm.R1)
	c.Nonzero(asm.R1)
	c.Load(asm.R2, packet(bpfcode.PacketUDP))
	c.Emit(asm.Xor.Imm(asm.R2, 1), asm.And.Reg(asm.R1, asm.R2))
	c.Store(slot("midstream"), asm.R1)
	for _, name := range []string{"fins", "established", "outcome", "cut_off"} {
		c.Set(slot(name), 0)
	}
	c.Label("take_model")
	c.Comment("A flow gets the live model, and keeps it until its verdict has settled.")
	c.Copy(slot("version"), packet(half(xdpabi.PacketLive, 0)), asm.R1)
	c.Copy(slot("bank"), packet(half(xdpabi.PacketLive, 1)), asm.R1)
	for _, name := range []string{"packets", "position", "class_id", "settled"} {
		c.Set(slot(name), 0)
	}
	c.Goto("count_packet")
}

// recognize takes a packet whose flow was found without the lock. Most packets are of a settled flow
// that has just had one. No other flow can take its slot, and no count in it decides anything any more.
func (c classifier) recognize() {
	const doubts, packets, mostCPUs = asm.R0, asm.R4, 4096
	c.Label("recognized")
	c.enterWay()
	c.Comment("A settled flow in full swing needs no lock.")
	c.Load(doubts, packet(bpfcode.PacketFlags))
	c.Load(asm.R1, slot("settled"))
	c.Emit(asm.And.Imm(doubts, traffic.SYN|traffic.FIN|traffic.RST), asm.Xor.Imm(asm.R1, 1), asm.Or.Reg(doubts, asm.R1))
	c.Emit(asm.JNE.Imm(doubts, 0, "take_lock"))
	c.Load(asm.R1, slot("fins"))
	c.Load(asm.R2, slot("outcome"))
	c.Emit(asm.JEq.Imm(asm.R1, traffic.Closed, "take_lock"), asm.JEq.Imm(asm.R2, int32(frame.Dropped), "take_lock"))
	c.Comment("Additions from several CPUs must not carry out of the count, so its last steps take the lock.")
	c.Load(packets, slot("packets"))
	c.Emit(asm.Mov.Reg(asm.R1, packets), asm.Sub.Imm(asm.R1, math.MaxUint16-mostCPUs),
		asm.JLT.Imm(asm.R1, mostCPUs, "take_lock"))
	c.quietTime(asm.R3, slot("last_seen"))
	c.Emit(asm.JSGT.Imm(asm.R3, int32(c.table.Brief()/2), "take_lock"), asm.Mov.Imm(asm.R1, 0))
	c.Store(lockedBucket, asm.R1)
	c.Copy(slot("last_seen"), packet(xdpabi.PacketNow), asm.R1)
	c.Load(asm.R1, packet(bpfcode.PacketUDP))
	c.Emit(asm.Xor.Imm(asm.R1, 1))
	c.Store(slot("established"), asm.R1)
	c.Emit(asm.JEq.Imm(packets, math.MaxUint16, "window_over"), asm.Mov.Imm(asm.R1, 1))
	c.Emit(asm.AddAtomic.Mem(infer.Flow, asm.R1, asm.Word, int16(xdpabi.InFlow("packets").Offset)))
	c.Goto("window_over")

	c.Label("take_lock")
	c.lock()
	c.Comment("Another flow may have taken the slot meanwhile.")
	c.Load(asm.R1, packet(xdpabi.PacketSlot))
	c.Load(asm.R2, lockedBucket)
	c.Emit(asm.And.Imm(asm.R1, traffic.Ways-1), asm.LSh.Imm(asm.R1, 2), asm.Add.Reg(asm.R2, asm.R1))
	c.Load(asm.R1, xdpabi.BucketHashes.In(asm.R2))
	c.Load(asm.R2, packet(xdpabi.PacketHash))
	c.Emit(asm.JEq.Reg(asm.R1, asm.R2, "in_slot"))
	c.Load(infer.Flow, lockedBucket)
	c.Load(asm.R1, packet(xdpabi.PacketSlot))
	c.Emit(asm.RSh.Imm(asm.R1, wayBits))
	c.Store(packet(xdpabi.PacketSlot), asm.R1)
	c.Goto("search")
}

// goOn takes a packet whose key has a slot.
func (c classifier) goOn() {
	c.Label("known_flow")
	c.enterWay()
	c.Label("in_slot")
	c.Comment("A SYN without ACK restarts a flow, and so does UDP after the idle timeout.")
	c.Load(asm.R1, packet(bpfcode.PacketUDP))
	c.Emit(asm.JEq.Imm(asm.R1, 0, "connection"))
	c.quietTime(asm.R3, slot("last_seen"))
	c.Constant(asm.R2, uint64(c.table.Idle()))
	c.Emit(asm.JSGT.Reg(asm.R3, asm.R2, "start_flow"))
	c.Goto("same_flow")
	c.Label("connection")
	c.notOpening(asm.R1)
	c.Emit(asm.JEq.Imm(asm.R1, 0, "start_flow"), asm.And.Imm(asm.R1, traffic.SYN), asm.JEq.Imm(asm.R1, 0, "same_flow"))
	c.Set(slot("established"), 1)
	c.Label("same_flow")
	c.Comment("A flow that is being dropped is judged afresh once another model is live.")
	c.Load(asm.R1, slot("outcome"))
	c.Emit(asm.JNE.Imm(asm.R1, int32(frame.Dropped), "count_packet"))
	c.Load(asm.R1, slot("version"))
	c.Load(asm.R2, packet(half(xdpabi.PacketLive, 0)))
	c.Emit(asm.JNE.Reg(asm.R1, asm.R2, "take_model"))
}

func (c classifier) countPacket() {
	c.Label("count_packet")
	c.Copy(slot("last_seen"), packet(xdpabi.PacketNow), asm.R1)
	c.Load(asm.R2, packet(bpfcode.PacketFlags))
	c.Emit(asm.And.Imm(asm.R2, traffic.FIN|traffic.RST))
	c.Unless(asm.R2, asm.JEq, 0, func() {
		c.Load(asm.R1, packet(bpfcode.PacketFromHigh))
		c.Emit(asm.Add.Imm(asm.R1, 1))
		c.Unless(asm.R2, asm.JEq, traffic.FIN, func() { c.Emit(asm.Mov.Imm(asm.R1, traffic.Closed)) })
		c.Load(asm.R2, slot("fins"))
		c.Emit(asm.Or.Reg(asm.R1, asm.R2))
		c.Store(slot("fins"), asm.R1)
	})
	c.Comment("The model sees up to %d packets of a flow, until that settles or is cut off.", c.window)
	c.Load(asm.R1, slot("packets"))
	c.Emit(asm.JEq.Imm(asm.R1, math.MaxUint16, "window_over"), asm.Add.Imm(asm.R1, 1))
	c.Store(slot("packets"), asm.R1)
	c.Emit(asm.JGT.Imm(asm.R1, c.window, "window_over"))
	c.Load(asm.R1, slot("cut_off"))
	c.Load(asm.R2, slot("settled"))
	c.Emit(asm.Or.Reg(asm.R1, asm.R2), asm.JEq.Imm(asm.R1, 0, "inside_window"))
}
