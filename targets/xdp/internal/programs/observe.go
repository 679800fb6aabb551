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
	for field, place := range c.model.Inputs() {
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
	case traffic.Position: // a model that does not read it does not count it
		c.Load(other, packet(bpfcode.PacketPayload))
		c.Nonzero(other)
		c.AddTo(slot("position"), other, r)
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
