package rwndcode

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/traffic"
)

// maxSummed is the largest jumbo frame. A longer segment has not been on a wire, so its checksum is not final.
const maxSummed = 9216

func (p program) rewrite() {
	sum := asm.R2
	p.Label("rewrite")
	p.number(sum, tcpWindow)
	p.Emit(asm.JLE.Reg(sum, newWindow, "pass"))
	p.Store(local(lowered), newWindow)
	p.skipIfOffloaded("patched")

	p.Comment("The checksum rises by as much as the window falls, with the carry added back (RFC 1624).")
	p.number(sum, tcpWindow)
	p.Load(asm.R1, local(lowered))
	p.Emit(asm.Sub.Reg(sum, asm.R1))
	p.number(asm.R1, checksum)
	p.Emit(asm.Add.Reg(sum, asm.R1))
	p.Unless(sum, asm.JLT, 0xffff, func() { p.Emit(asm.Sub.Imm(sum, 0xffff)) })
	p.Emit(asm.HostTo(asm.BE, sum, asm.Half))
	p.Store(local(checksum), sum)

	p.Label("patched")
	p.number(asm.R1, lowered)
	p.Store(local(tcpWindow), asm.R1)
	p.Load(asm.R2, local(bpfcode.PacketTransportOffset))
	p.Emit(asm.Add.Imm(asm.R2, int32(tcpWindow.Offset-tcpPorts.Offset)))
	p.transfer(asm.FnXdpStoreBytes, tcpWindow, 4)
}

// skipIfOffloaded jumps if the checksum is yet to be computed. XDP is not told so, and must see it in the bytes.
// Sums with the carry added back are remainders by 0xffff.
func (p program) skipIfOffloaded(label string) {
	sum, at, end := asm.R7, asm.R8, asm.R9
	p.Comment("A sender that offloads its checksum leaves there the sum of the pseudo-header, which has no window.")
	p.Load(end, local(tcpOffset.At(0)))
	p.Load(asm.R1, local(bpfcode.PacketPayload))
	p.Emit(asm.RSh.Imm(end, 4), asm.LSh.Imm(end, 2), asm.Add.Reg(end, asm.R1))
	p.Emit(asm.Mov.Reg(sum, end), asm.Add.Imm(sum, int32(traffic.TCP)))
	for word := range 4 {
		p.Load(asm.R1, local(bpfcode.KeyWords.At(word)))
		p.Emit(asm.Mod.Imm(asm.R1, 0xffff), asm.Add.Reg(sum, asm.R1))
	}
	p.number(asm.R1, checksum)
	p.Emit(asm.Mod.Imm(sum, 0xffff), asm.Mod.Imm(asm.R1, 0xffff), asm.JNE.Reg(sum, asm.R1, "final"))

	p.Comment("One final checksum in 65,535 has that value too, but then the segment adds up.")
	p.Emit(asm.JGT.Imm(end, maxSummed, label), asm.HostTo(asm.BE, sum, asm.Half), asm.Mov.Imm(at, 0))
	p.Label("sum_chunk")
	size, most := asm.R4, int32(chunk.Size*chunk.Length)
	for i := range chunk.Length {
		p.Set(local(chunk.At(i)), 0)
	}
	p.Emit(asm.Mov.Reg(size, end), asm.Sub.Reg(size, at), asm.JSLE.Imm(size, 0, "summed"))
	p.Unless(size, asm.JLE, most, func() { p.Emit(asm.Mov.Imm(size, most)) })
	p.Load(asm.R2, local(bpfcode.PacketTransportOffset))
	p.Address(asm.R3, local(chunk))
	p.Emit(asm.Add.Reg(asm.R2, at), asm.Mov.Reg(asm.R1, xdpContext), asm.FnXdpLoadBytes.Call())
	p.Emit(asm.JNE.Imm(asm.R0, 0, label))
	for i := range chunk.Length {
		p.Load(asm.R1, local(chunk.At(i)))
		p.Emit(asm.Add.Reg(sum, asm.R1))
	}
	p.Emit(asm.Add.Imm(at, most), asm.JLT.Imm(at, maxSummed, "sum_chunk"))
	p.Label("summed")
	p.Emit(asm.Mod.Imm(sum, 0xffff), asm.JNE.Imm(sum, 0, label))
	p.Label("final")
}
