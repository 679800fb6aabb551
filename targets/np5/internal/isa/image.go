package isa

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// An image is this line, then unsigned varints: the version, and the
// structures and instructions in the order in which codec.image visits them.
const (
	magic   = "wiresum image for its own model of the NP-5; not for the vendor's tools\n"
	version = 1
)

// Encode returns the image as a file.
func (im *Image) Encode() []byte {
	c := &codec{data: append([]byte(magic), version)}
	c.image(im)
	return c.data
}

// Decode reads and checks an image.
func Decode(data []byte) (*Image, error) {
	rest, isImage := bytes.CutPrefix(data, []byte(magic))
	if !isImage || len(rest) == 0 {
		return nil, errors.New("not an NP-5 image of wiresum's")
	} else if rest[0] != version {
		return nil, fmt.Errorf("the image has version %d, and this wiresum reads version %d", rest[0], version)
	}
	c, im := &codec{reading: true, data: rest[1:]}, &Image{}
	if c.image(im); c.damaged || len(c.data) > 0 || len(im.Code) == 0 {
		return nil, errors.New("the image is damaged")
	}
	if faults := im.Check(); faults != nil {
		return nil, faults[0]
	}
	return im, nil
}

// codec reads or writes, so that one description of the format serves both.
type codec struct {
	reading, damaged bool
	data             []byte
}

func (c *codec) image(im *Image) {
	list(c, &im.Structures, MaxStructures, c.structure)
	list(c, &im.Code, MaxInstructions, c.instruction)
}

func (c *codec) structure(s *Structure) {
	number(c, &s.Kind, kinds-1)
	c.declaration(&s.Name, s.Numbers())
	c.text(&s.Brief)
	list(c, &s.Fields, MaxFields, func(f *Field) {
		number(c, &f.Kind, fieldKinds-1)
		c.declaration(&f.Name, f.Numbers())
	})
}

func (c *codec) declaration(name *string, numbers []*int) {
	c.text(name)
	for _, n := range numbers {
		number(c, n, math.MaxInt32)
	}
}

func (c *codec) instruction(in *Instruction) {
	number(c, &in.Opcode, opcodes-1)
	number(c, &in.Stage, Stages-1)
	c.flag(&in.Model)
	list(c, &in.Operands, MaxOperands, func(o *Operand) {
		number(c, &o.Value, math.MaxUint64)
		if c.flag(&o.Register); o.Register {
			number(c, &o.Shift, 63)
			number(c, &o.Bits, 64)
		}
	})
}

func (c *codec) flag(b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	if number(c, &n, 1); c.reading {
		*b = n == 1
	}
}

func (c *codec) text(s *string) {
	letters := []byte(*s)
	if list(c, &letters, maxText, func(b *byte) { number(c, b, math.MaxInt8) }); c.reading {
		*s = string(letters)
	}
}

func number[N ~uint8 | int | uint64](c *codec, n *N, most N) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*n))
		return
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 || value > uint64(most) {
		c.damaged, c.data = true, nil
		return
	}
	*n, c.data = N(value), c.data[size:]
}

func list[E any](c *codec, elements *[]E, most int, visit func(*E)) {
	length := len(*elements)
	number(c, &length, most)
	for i := 0; i < length && !c.damaged; i++ {
		if c.reading {
			*elements = append(*elements, *new(E))
		}
		visit(&(*elements)[i])
	}
}
