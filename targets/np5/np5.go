// Package np5 emits a compiled model for the NP-5 network processor.
//
// The vendor's instruction set is not public. The assembly language, the image
// and the cycle costs are wiresum's own, after the architecture that Pant et
// al. describe. The firmware runs on that model of the NP-5, which Start
// serves, and has not been through the vendor's tools.
//
// internal/emit fills hand-written templates, one for each stage of the pipeline, with the model's
// code. internal/asm assembles them to an image of the instructions in internal/isa, and internal/sim
// executes that image and counts its cycles. The simulator serves P4Runtime, so it is deployed to,
// updated and watched by the same code as a switch.
package np5

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
	"github.com/wiresum/wiresum/targets/np5/internal/emit"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// The chief files of an np5 bundle.
const (
	MainFile  = "main.np5" // includes the source of each stage
	ImageFile = "main.img" // main.np5, assembled
)

// Target implements targets.Target.
type Target struct{}

// Name implements targets.Target.
func (Target) Name() bundle.Target { return bundle.NP5 }

// Describe implements targets.Target.
func (Target) Describe() device.Description {
	return device.Description{Source: MainFile, Language: "for wiresum's own model of the NP-5", Image: ImageFile}
}

// Budget implements targets.Target.
func (Target) Budget(p *ir.Program) error { return emit.Budget(p) }

// Link implements targets.Target.
func (Target) Link(_ context.Context, b *bundle.Bundle) (err error) {
	if b.Kind != bundle.Classifier {
		return fmt.Errorf("%s does not compile for %s", b.Kind, bundle.NP5)
	} else if err := emit.Budget(b.Program); err != nil {
		return err
	}
	if b.Files, err = emit.Sources(b); err != nil {
		return err
	}
	image, err := assembleBundle(b)
	if err != nil {
		return fmt.Errorf("the model does not fit the NP-5: %w", err)
	}
	addSearchImages(b, image)
	b.Files[ImageFile] = image.Encode()
	return p4text.Add(b, image.P4Info())
}

// Open implements targets.Target. It fails unless the bundle's source assembles to its image.
func (Target) Open(ctx context.Context, b *bundle.Bundle) (*device.Instance, error) {
	if err := checkSource(b); err != nil {
		return nil, err
	}
	server, err := Start(ctx, device.ServerOptions{})
	return &device.Instance{Name: "np5-simulator", Detail: "wiresum's model of the NP-5", Server: server}, err
}

func checkSource(b *bundle.Bundle) error {
	image, err := assembleBundle(b)
	if err == nil && !bytes.Equal(image.Encode(), b.Files[ImageFile]) {
		err = fmt.Errorf("%s is not what %s assembles to; run `wiresum np5 assemble`, or compile again",
			ImageFile, MainFile)
	}
	return err
}

func assembleBundle(b *bundle.Bundle) (*isa.Image, error) {
	return asm.Assemble(MainFile, func(name string) ([]byte, error) {
		if source, present := b.Files[name]; present {
			return source, nil
		}
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	})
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
