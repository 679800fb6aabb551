// Package bmv2 emits a compiled model as P4_16 for the v1model architecture.
package bmv2

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"text/template"

	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// The files of a bmv2 bundle.
const (
	MainFile       = "main.p4"       // a whole switch
	ClassifierFile = "classifier.p4" // the classifier alone, to include in another program
	PipelineFile   = "main.json"     // main.p4 as BMv2 loads it
	P4InfoFile     = "p4info.txtpb"
	P4InfoBinFile  = "p4info.bin"
)

// The most that a program may have. Every table is a lookup on each packet.
const (
	maxWordBits = 2048 // p4c's own limit
	maxTables   = 1024
	maxEntries  = 1 << 18
	maxCells    = 1 << 23 // so that both banks fit the one message of a Read
)

// Budget is the compiler.Budget of this target.
func Budget(p *ir.Program) error {
	p = p.WithoutWalks()
	for _, v := range p.Values {
		if v.Lanes*v.Width > maxWordBits {
			return fmt.Errorf("the %s need a word of %d bits, and p4c stops at %d", v.Name, v.Lanes*v.Width, maxWordBits)
		}
	}
	if len(p.Tables) > maxTables || p.Entries() > maxEntries || p.Cells() > maxCells {
		return fmt.Errorf("the model needs %d tables with %d entries of %d numbers, and bmv2's budget is %d, %d and %d",
			len(p.Tables), p.Entries(), p.Cells(), maxTables, maxEntries, maxCells)
	}
	return nil
}

// Build compiles a model to a bundle, with the given P4 front end.
func Build(ctx context.Context, compiled *compiler.Compiled, frame bundle.Frame, kind frontend.Kind) (*bundle.Bundle, error) {
	if err := Budget(compiled.Program); err != nil {
		return nil, err
	}
	b, err := bundle.New(bundle.BMv2, compiled, frame)
	if err != nil {
		return nil, err
	}
	// P4 can neither loop nor index a word, but it matches ranges.
	b.Program, b.Contents = b.Program.WithoutWalks(), b.Program.Boxes(b.Contents)
	if b.Files, err = Emit(b); err != nil {
		return nil, err
	}
	b, _, err = Link(ctx, b, kind, "")
	return b, err
}

// Firmware holds the hand-written P4.
//
//go:embed firmware
var Firmware embed.FS

var templates = template.Must(template.ParseFS(Firmware, "firmware/*.tmpl"))

// Emit returns the P4 sources for a bundle's program and frame, by file name.
func Emit(b *bundle.Bundle) (map[string][]byte, error) {
	e := newEmitter(b.Program)
	data := struct {
		*bundle.Bundle
		Model string
		Words []word
		Lanes []lane
	}{b, e.control(), e.stateWords(), e.stateLanes()}
	files := map[string][]byte{}
	for _, name := range []string{MainFile, ClassifierFile} {
		var source bytes.Buffer
		if err := templates.ExecuteTemplate(&source, name+".tmpl", data); err != nil {
			return nil, err
		}
		files[name] = source.Bytes()
	}
	return files, nil
}

// Link compiles P4 and returns a copy of the bundle with that pipeline, and
// the compiler's warnings. The P4 is the bundle's main.p4 or, if program is
// set, the user's program at that path, which includes "classifier.p4".
func Link(ctx context.Context, b *bundle.Bundle, kind frontend.Kind, program string) (*bundle.Bundle, []string, error) {
	if b.Target != bundle.BMv2 {
		return nil, nil, fmt.Errorf("the bundle is for %s, and P4 needs one for %s", b.Target, bundle.BMv2)
	}
	dir, err := os.MkdirTemp("", "wiresum-p4-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{MainFile, ClassifierFile} {
		if err := os.WriteFile(filepath.Join(dir, name), b.Files[name], 0o600); err != nil {
			return nil, nil, err
		}
	}
	if program == "" {
		program = filepath.Join(dir, MainFile)
	}
	pipeline, err := frontend.Compile(ctx, kind, program, dir)
	if err != nil {
		return nil, nil, err
	}
	linked, err := WithPipeline(b, pipeline)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", program, err)
	}
	return linked, pipeline.Warnings, nil
}

// WithPipeline returns a copy of the bundle with a pipeline that was compiled
// elsewhere, and that holds the bundle's classifier.
func WithPipeline(b *bundle.Bundle, pipeline *frontend.Pipeline) (*bundle.Bundle, error) {
	signature, _ := p4text.FindClassifier(pipeline.P4Info)
	switch {
	case signature == "":
		return nil, fmt.Errorf("the program has no classifier; include %q and apply WiresumClassifier", ClassifierFile)
	case signature.Differences(b.Signature()) != nil:
		return nil, fmt.Errorf("the program includes the %s of another bundle", ClassifierFile)
	case !json.Valid(pipeline.JSON):
		return nil, fmt.Errorf("the pipeline is not BMv2 JSON")
	}
	binary, err := proto.MarshalOptions{Deterministic: true}.Marshal(pipeline.P4Info)
	if err != nil {
		return nil, err
	}
	linked := *b
	linked.Files = maps.Clone(b.Files)
	linked.Files[PipelineFile], linked.Files[P4InfoFile], linked.Files[P4InfoBinFile] = pipeline.JSON, p4text.Marshal(pipeline.P4Info), binary
	return &linked, nil
}
