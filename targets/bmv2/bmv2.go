// Package bmv2 emits a compiled model as P4_16 for the v1model architecture.
//
// The frame is written by hand, as templates in firmware/. classifier.p4 has the flow table, the banks and
// the actions, and can be included by a user's program. main.p4 adds a parser and forwarding. The emitter
// fills in the model: layout.go packs lanes into wide words, since BMv2 pays for each operation and not
// for its width, and stages.go turns each stage of the IR into tables and actions.
//
// Package frontend compiles that P4 to BMv2's JSON, with p4c or on its own. A Switch runs the JSON,
// on real BMv2 or on the interpreter in internal/v1model. Either is driven by package runtime/p4rt.
package bmv2

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"text/template"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/bmv2/internal/simpleswitch"
)

// The files of a bmv2 bundle.
const (
	MainFile       = "main.p4"       // a whole switch
	classifierFile = "classifier.p4" // the classifier alone, to include in another program
	PipelineFile   = "main.json"     // main.p4 as BMv2 loads it
)

// Target implements targets.Target. The zero Target needs no outside tool.
type Target struct {
	Frontend frontend.Kind
	Switch   Switch
}

// Name implements targets.Target.
func (Target) Name() bundle.Target { return bundle.BMv2 }

// Describe implements targets.Target.
func (Target) Describe() device.Description {
	return device.Description{Source: MainFile, Language: "in P4", Image: PipelineFile}
}

// Open implements targets.Target.
func (t Target) Open(ctx context.Context, _ *bundle.Bundle) (*device.Instance, error) {
	server, err := t.Switch.Start(ctx, device.ServerOptions{})
	if t.Switch == Real {
		return &device.Instance{Name: string(Real), Detail: "BMv2 (" + simpleswitch.Program + ")", Server: server}, err
	}
	return &device.Instance{Name: string(Embedded), Detail: "the embedded switch", Server: server}, err
}

//go:embed firmware
var firmware embed.FS

var templates = template.Must(template.New("").Funcs(frame.Funcs).Funcs(layouts).ParseFS(firmware, "firmware/*.tmpl"))

// Build compiles a model to a bundle, with the given P4 front end.
func Build(ctx context.Context, c *compiler.Compiled, f bundle.Frame, kind frontend.Kind) (*bundle.Bundle, error) {
	return bundle.New(ctx, Target{Frontend: kind}, c, f)
}

// Link implements targets.Target.
func (t Target) Link(ctx context.Context, b *bundle.Bundle) error {
	if err := t.Budget(b.Program); err != nil {
		return err
	}
	// P4 can neither loop nor index a word, but it matches ranges.
	b.Program, b.Contents = b.Program.WithoutWalks(), b.Program.Boxes(b.Contents)
	emit := emitClassifier
	if b.Kind == bundle.Rwnd {
		emit = emitRwnd
	}
	if err := emit(b); err != nil {
		return err
	}
	pipeline, err := compile(ctx, b, t.Frontend, "")
	if err != nil {
		return err
	}
	return setPipeline(b, pipeline)
}

func emitClassifier(b *bundle.Bundle) error {
	e := newEmitter(b.Program)
	data := struct {
		*bundle.Bundle
		Model string
		Words []word
		Lanes []lane
	}{b, e.control(), e.stateWords(), e.stateLanes()}
	return errors.Join(execute(b, MainFile, "main.p4.tmpl", data),
		execute(b, classifierFile, "classifier.p4.tmpl", data))
}

func emitRwnd(b *bundle.Bundle) error {
	sent, flows := rwnd.SentEdges(), rwnd.FlowEdges()
	return execute(b, MainFile, "rwnd.p4.tmpl", struct {
		Signature                                           bundle.Signature
		Slots, DefaultSegment, EpochBits, MaxScale, Entries int
		FlowStride, LoadStride, Leading                     int
		YoungBytes, YoungClaim, MaxWindow                   uint64
		SentEdges, FlowEdges                                []uint64
	}{
		b.Signature(), rwnd.Flows, rwnd.DefaultSegment, rwnd.EpochBits, rwnd.MaxScale, 2 * rwnd.Rows,
		rwnd.State{Flows: 1}.Row(), rwnd.State{Load: 1}.Row(), rwnd.Leading,
		rwnd.YoungBytes, rwnd.Claim(0), rwnd.MaxWindow, sent[:], flows[:],
	})
}

func execute[T any](b *bundle.Bundle, file, template string, data T) error {
	var source bytes.Buffer
	err := templates.ExecuteTemplate(&source, template, data)
	b.Files[file] = source.Bytes()
	return err
}
