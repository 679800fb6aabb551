package programs

import (
	"fmt"
	"math"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/infer"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// storedFields need no computing.
var storedFields = map[traffic.Field]bpfcode.Place{
	traffic.Payload:   packet(bpfcode.PacketPayload),
	traffic.Transport: packet(bpfcode.PacketUDP),
	traffic.TTL:       packet(bpfcode.PacketTTL),
	traffic.TCPFlags:  packet(bpfcode.PacketFlags),
	traffic.Midstream: slot("midstream"),
	traffic.Number:    slot("packets"),
}

// observe gives the model the fields that it reads, and its bank.
func (c classifier) observe() error {
	c.Comment("What the packet is, seen from within its flow.")
	c.Load(asm.R2, packet(bpfcode.PacketPayload))
	c.Nonzero(asm.R2)
	c.AddTo(slot("position"), asm.R2, asm.R1)
	c.observeHead()
	for field, place := range c.model.Inputs() {
		if field.InHead() {
			continue
		}
		if err := c.loadField(asm.R1, field); err != nil {
			return err
		}
		c.Store(place, asm.R1)
	}
	c.Load(asm.R1, slot("bank"))
	c.Symbol(infer.Bank, xdpabi.BanksVariable)
	c.Emit(asm.And.Imm(asm.R1, 1), asm.Mul.Imm(asm.R1, int32(c.model.BankSize)), asm.Add.Reg(infer.Bank, asm.R1))
	return nil
}

func (c classifier) loadField(r asm.Register, field traffic.Field) error {
	const other = asm.R2
	switch field {
	case traffic.Size:
		c.Load(r, packet(bpfcode.PacketLength))
		c.Emit(asm.Add.Imm(r, 14))
		c.Unless(r, asm.JLE, math.MaxUint16, func() { c.Emit(asm.Mov.Imm(r, math.MaxUint16)) })
	case traffic.Headers:
		c.Load(r, packet(bpfcode.PacketLength))
		c.Load(other, packet(bpfcode.PacketPayload))
		c.Emit(asm.Sub.Reg(r, other))
	case traffic.Port:
		c.Load(r, packet(half(half(bpfcode.KeyWords.At(4), 0), 0)))
		c.Load(other, packet(half(half(bpfcode.KeyWords.At(4), 0), 1)))
		c.least(r, other)
	case traffic.Position:
		c.Load(other, packet(bpfcode.PacketPayload))
		c.Nonzero(other)
		c.Load(r, slot("position"))
		c.Emit(asm.Neg.Imm(other, 0), asm.And.Reg(r, other))
	case traffic.Direction:
		c.Load(r, packet(bpfcode.PacketFromHigh))
		c.Load(other, slot("began_high"))
		c.Emit(asm.Xor.Reg(r, other))
	default:
		place, known := storedFields[field]
		if !known {
			return fmt.Errorf("XDP cannot read the field %s", field)
		}
		c.Load(r, place)
	}
	return nil
}

// least leaves the lesser of two small numbers in r, without a branch.
func (c classifier) least(r, other asm.Register) {
	c.Emit(asm.Sub.Reg(r, other), asm.Mov.Reg(asm.R0, r), asm.ArSh.Imm(asm.R0, 63),
		asm.And.Reg(r, asm.R0), asm.Add.Reg(r, other))
}

// observeHead is traffic.Head's Byte and Excess. R2 is zero for a packet without payload, which needs none.
func (c classifier) observeHead() {
	const value, absent, length, payload = asm.R1, asm.R2, asm.R3, asm.R4
	c.Unless(asm.R2, asm.JEq, 0, func() {
		c.Load(length, packet(xdpabi.PacketHeadLength))
		c.Load(payload, packet(bpfcode.PacketPayload))
		for field, place := range c.model.Inputs() {
			offset, ok := field.HeadOffset()
			if !ok {
				continue
			}
			c.Load(value, packet(bpfcode.Field{
				Name: "packet.head", Offset: xdpabi.PacketHead.Offset + offset, Size: 1,
			}))
			limit := int32(traffic.Absent)
			if field.IsExcess() {
				limit = traffic.NoExcess
				c.Emit(asm.Neg.Imm(value, 0), asm.Add.Reg(value, payload), asm.And.Imm(value, 0xff))
			}
			// An absent byte becomes too large, and so the limit.
			c.Emit(asm.Mov.Reg(absent, length), asm.Sub.Imm(absent, int32(offset+1)),
				asm.RSh.Imm(absent, 55), asm.Or.Reg(value, absent))
			c.Emit(asm.Mov.Imm(absent, limit))
			c.least(value, absent)
			c.Store(place, value)
		}
	})
}
