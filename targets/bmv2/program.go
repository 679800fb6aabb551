package bmv2

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// Program chooses the P4 that a bundle's classifier is run in, and its
// compiler. The zero Program is the bundle's own pipeline.
type Program struct {
	// Frontend, if set, compiles the P4 afresh.
	Frontend frontend.Kind
	// Source is the path of the user's own program, which includes ClassifierFile.
	Source string
	// JSON and P4Info are the paths of such a program that is compiled already.
	JSON, P4Info string
}

// Own reports whether the program is the user's.
func (p Program) Own() bool { return p.Source != "" || p.JSON != "" }

// Host returns a copy of the bundle with the program's pipeline, and the compiler's warnings.
func (p Program) Host(ctx context.Context, b *bundle.Bundle) (*bundle.Bundle, []string, error) {
	var pipeline *frontend.Pipeline
	var err error
	switch {
	case p == Program{}:
		return b, nil, nil
	case b.Target != bundle.BMv2:
		return nil, nil, errors.New("--frontend, --program and --bmv2-json need a bundle for bmv2")
	case p.JSON != "":
		pipeline, err = p.read()
	default:
		pipeline, err = compile(ctx, b, p.Frontend, p.Source)
	}
	if err != nil {
		return nil, nil, err
	}
	hosted := *b
	hosted.Files = maps.Clone(b.Files)
	if err := setPipeline(&hosted, pipeline); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", cmp.Or(p.Source, p.JSON, MainFile), err)
	}
	if p4text.Blind(pipeline.P4Info) {
		pipeline.Warnings = append(pipeline.Warnings,
			"the model reads payloads, and the program gives it none, so most flows will be unknown; "+
				"add the steps for WIRESUM_PAYLOAD from "+classifierFile+", or train with --preset sizes")
	}
	return &hosted, pipeline.Warnings, nil
}

func (p Program) read() (*frontend.Pipeline, error) {
	pipeline := &frontend.Pipeline{P4Info: &p4configv1.P4Info{}}
	text, err := os.ReadFile(p.P4Info)
	if err != nil {
		return nil, err
	}
	if err := prototext.Unmarshal(text, pipeline.P4Info); err != nil {
		return nil, fmt.Errorf("%s is no P4Info in protobuf text: %w", p.P4Info, err)
	}
	pipeline.JSON, err = os.ReadFile(p.JSON)
	return pipeline, err
}

// compile compiles the P4 at a path, or else MainFile, with the bundle's sources to include.
func compile(ctx context.Context, b *bundle.Bundle, kind frontend.Kind, path string) (*frontend.Pipeline, error) {
	dir, err := os.MkdirTemp("", "wiresum-p4-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{MainFile, classifierFile} {
		if err := os.WriteFile(filepath.Join(dir, name), b.Files[name], 0o600); err != nil {
			return nil, err
		}
	}
	return frontend.Compile(ctx, cmp.Or(kind, frontend.Builtin), cmp.Or(path, filepath.Join(dir, MainFile)), dir)
}

func setPipeline(b *bundle.Bundle, pipeline *frontend.Pipeline) error {
	switch signature, _ := p4text.FindFirmware(pipeline.P4Info); {
	case signature == "":
		return fmt.Errorf("the program has no classifier; include %q and apply WiresumClassifier", classifierFile)
	case signature.Differences(b.Signature()) != nil:
		return fmt.Errorf("the program includes the %s of another bundle or release", classifierFile)
	case !json.Valid(pipeline.JSON):
		return errors.New("the pipeline is not BMv2 JSON")
	}
	b.Files[PipelineFile] = pipeline.JSON
	return p4text.Add(b, pipeline.P4Info)
}
