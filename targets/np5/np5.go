// Package np5 emits a compiled model for the NP-5 network processor.
//
// The vendor's instruction set is not public. The assembly language, the image
// and the cycle costs are wiresum's own, after the architecture that Pant et
// al. describe. The firmware runs on that model of the NP-5, which Start
// serves, and has not been through the vendor's tools.
package np5

import (
	"bytes"
	"fmt"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
	"github.com/wiresum/wiresum/targets/np5/internal/emit"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// The chief files of an np5 bundle.
const (
	MainFile  = "main.np5" // includes the source of each stage
	ImageFile = "main.img" // main.np5, assembled
)

// Budget is the compiler.Budget of this target.
func Budget(p *ir.Program) error { return emit.Budget(p) }

// Build compiles a model to a bundle.
func Build(compiled *compiler.Compiled, frame bundle.Frame) (*bundle.Bundle, error) {
	if err := Budget(compiled.Program); err != nil {
		return nil, err
	}
	b, err := bundle.New(bundle.NP5, compiled, frame)
	if err != nil {
		return nil, err
	}
	if b.Files, err = emit.Sources(b); err != nil {
		return nil, err
	}
	image, err := assembleBundle(b)
	if err != nil {
		return nil, fmt.Errorf("the model does not fit the NP-5: %w", err)
	}
	addSearchImages(b, image)
	info := image.P4Info()
	b.Files[ImageFile], b.Files["p4info.txtpb"] = image.Encode(), p4text.Marshal(info)
	b.Files["p4info.bin"], err = proto.MarshalOptions{Deterministic: true}.Marshal(info)
	return b, err
}

func assembleBundle(b *bundle.Bundle) (*isa.Image, error) {
	return asm.Assemble(MainFile, func(name string) ([]byte, error) {
		if source, present := b.Files[name]; present {
			return source, nil
		}
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	})
}

// CheckSource returns an error unless a bundle's source assembles to its image.
func CheckSource(b *bundle.Bundle) error {
	image, err := assembleBundle(b)
	if err == nil && !bytes.Equal(image.Encode(), b.Files[ImageFile]) {
		err = fmt.Errorf("%s is not what %s assembles to; run `wiresum np5 assemble`, or compile again", ImageFile, MainFile)
	}
	return err
}

// Assemble returns the image of a source file, which may include others from
// its directory. Each error is a line that begins with its file and line.
func Assemble(path string) ([]byte, error) {
	image, err := asm.Assemble(path, jsonfile.Read)
	if err != nil {
		return nil, err
	}
	return image.Encode(), nil
}

// Disassemble returns source that assembles to the image.
func Disassemble(image []byte) ([]byte, error) {
	decoded, err := isa.Decode(image)
	if err != nil {
		return nil, err
	}
	return asm.Disassemble(decoded), nil
}
