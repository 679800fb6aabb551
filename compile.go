package wiresum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/conformance/fit"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/lstm"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/traffic"
)

// CompileOptions are all that decides a bundle, apart from the model. Only
// Target, or else Like, is needed.
type CompileOptions struct {
	Target   bundle.Target
	Frontend frontend.Kind // for bmv2
	// Options and Frame are a classifier's. For the fixed target only Format.Bits counts.
	compiler.Options
	bundle.Frame
	// Reserve leaves headroom for larger models, as compiler.ParseHeadroom reads it.
	Reserve string
	// Like is a bundle whose target, formats and headroom are kept, so that an update can replace it.
	Like string
	// Fit, if set, is captures on which the narrowest format that meets MinAgreement is chosen.
	Fit          string
	MinAgreement float64
	// SettleOn, if set, is captures on which the settling margin is calibrated. They are labelled by folder, or by Labels.
	SettleOn, Labels string
	LabelOptions     traffic.LabelOptions
	// DumpIR, if set, is given the IR as text after each pass.
	DumpIR io.Writer
	Observer
}

// Compilation is what Compile made.
type Compilation struct {
	*bundle.Bundle // nil if no format meets the goal
	Rescales       []compiler.Rescale
	Fit            *fit.Result
	Weights        int // of a network for the fixed target
}

// ErrNoFormat means that no format meets CompileOptions.MinAgreement.
var ErrNoFormat = errors.New("no format agrees with float")

// Compile compiles a model's file, or an embedded model, and saves the bundle
// to dir. With ErrNoFormat it also returns the formats that it tried.
func Compile(ctx context.Context, model, dir string, options CompileOptions) (c *Compilation, err error) {
	switch kind := KindOf(model); {
	case kind.Multiplies() && options.Target != bundle.Fixed:
		err = errors.New("this model multiplies, so it cannot run for each packet; choose --target fixed")
	case kind.Multiplies():
		c, err = compileFixed(kind, model, cmp.Or(options.Format.Bits, compiler.DefaultFormat.Bits))
	case options.Target == bundle.Fixed:
		err = fmt.Errorf("%s: the fixed target is for LSTM and TCP models", model)
	case kind == bundle.Rwnd:
		c, err = options.compilePolicy(ctx, model)
	default:
		c, err = options.compileClassifier(ctx, model)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil { // an interrupted compilation leaves the old bundle
		return c, err
	}
	return c, c.Save(dir)
}

func (o *CompileOptions) target() (targets.Target, error) {
	return targets.Find(o.Target, targets.Tools{Frontend: o.Frontend})
}

func (o *CompileOptions) compilePolicy(ctx context.Context, name string) (*Compilation, error) {
	policy, errPolicy := LoadPolicy(name)
	target, errTarget := o.target()
	if err := cmp.Or(errPolicy, errTarget); err != nil {
		return nil, err
	}
	b, err := bundle.OfPolicy(ctx, target, policy)
	return &Compilation{Bundle: b}, err
}

func (o *CompileOptions) compileClassifier(ctx context.Context, name string) (*Compilation, error) {
	m, err := LoadClassifier(name)
	if err == nil && o.SettleOn != "" {
		err = o.calibrate(m)
	}
	if err != nil {
		return nil, err
	}
	defaultHeadroom := o.Like == "" && o.Reserve == "" && o.Headroom == compiler.Headroom{} && o.Lowering != compiler.Paper
	like, err := o.complete(ctx, m)
	if err != nil {
		return nil, err
	}
	target, err := o.target()
	if err != nil {
		return nil, err
	}
	c := new(Compilation)
	if o.Fit != "" {
		if c.Fit, err = o.fitFormat(ctx, m, target); err != nil {
			return c, err
		}
	}
	var compiled *compiler.Compiled
	if larger := o.Options; defaultHeadroom { // unless the target has none to spare
		larger.Headroom = compiler.DefaultHeadroom(m)
		compiled, _ = compiler.Compile(m, larger, target.Budget)
	}
	if compiled == nil {
		compiled, err = compiler.Compile(m, o.Options, target.Budget)
	}
	if err != nil {
		return nil, err
	}
	o.dump("lowering", compiled.Program)
	if c.Bundle, err = bundle.New(ctx, target, compiled, o.Frame); err != nil {
		return nil, err
	}
	o.dump("the pass of the target "+string(c.Target), c.Program)
	if like != nil {
		if differences := like.Signature().Differences(c.Signature()); differences != nil {
			return nil, fmt.Errorf("the model does not fit the program of %s: %s", o.Like, strings.Join(differences, "; "))
		}
	}
	for _, rescale := range compiled.Rescales {
		o.warn(rescale.String())
	}
	c.Rescales = compiled.Rescales
	return c, nil
}

func (o *CompileOptions) calibrate(m *model.Model) error {
	corpus, err := FindCaptures(o.Warn, o.Labels, o.LabelOptions, o.SettleOn)
	if err != nil {
		return err
	}
	data, err := corpus.Dataset(m.Window)
	if err != nil {
		return err
	}
	return accuracy.Calibrate(m, data)
}

func (o *CompileOptions) dump(pass string, p *ir.Program) {
	if o.DumpIR != nil {
		fmt.Fprintf(o.DumpIR, "# after %s\n%s\n", pass, p)
	}
}

// complete applies Reserve or Like, and returns the bundle that the latter names.
func (o *CompileOptions) complete(ctx context.Context, m *model.Model) (like *bundle.Bundle, err error) {
	if o.Like == "" {
		if o.Reserve != "" {
			o.Headroom, err = compiler.ParseHeadroom(o.Reserve, m)
		}
		return nil, err
	}
	if like, err = bundle.Open(o.Like); err != nil {
		return nil, err
	}
	noRescale := o.NoRescale
	o.Target, o.Options, o.Frame = cmp.Or(o.Target, like.Target), like.Options, like.Frame
	o.NoRescale = noRescale
	return targets.Current(ctx, like)
}

func (o *CompileOptions) fitFormat(ctx context.Context, m *model.Model, target targets.Target) (*fit.Result, error) {
	corpus, err := traffic.Find(o.Warn, o.Fit)
	if err != nil {
		return nil, err
	}
	result, err := fit.Search(ctx, m, o.Options, corpus, o.MinAgreement, target.Budget)
	if err != nil {
		return nil, err
	}
	if result.Chosen == nil {
		best := slices.MaxFunc(result.Trials, func(a, b fit.Trial) int { return cmp.Compare(a.Agreement, b.Agreement) })
		return result, fmt.Errorf("%w on %g of the flows; the best is %.2f%%, with %d bits; "+
			"`wiresum verify` tells what else than rounding changes verdicts",
			ErrNoFormat, o.MinAgreement, 100*best.Agreement, best.Bits)
	}
	if result.Lucky {
		o.warn("wider formats miss the goal, so this one meets it by luck; do not expect the same of other flows")
	}
	o.Format = result.Chosen.Format
	return result, nil
}

func compileFixed(kind bundle.Kind, name string, bits int) (*Compilation, error) {
	program, weights, file, err := loadNetwork(kind, name)
	if err != nil {
		return nil, err
	}
	network, err := tensor.Quantize(program, weights, bits)
	if err != nil {
		return nil, err
	}
	c := &Compilation{Bundle: &bundle.Bundle{Kind: kind, Target: bundle.Fixed}}
	for _, w := range network.Weights {
		c.Weights += len(w.Words)
	}
	quantized, err := network.Encode()
	c.Files = map[string][]byte{bundle.ModelFile: file, bundle.NetworkFile: quantized}
	return c, err
}

// loadNetwork returns the network of a model that multiplies, and its file as a bundle keeps it.
func loadNetwork(kind bundle.Kind, name string) (*dataflow.Program, dataflow.Weights, []byte, error) {
	if kind == bundle.TCP {
		m, err := LoadTCP(name)
		if err != nil {
			return nil, nil, nil, err
		}
		file, err := m.Encode()
		return m.Shape.Program(), m.Weights, file, err
	}
	m, err := lstm.Load(name)
	if err != nil {
		return nil, nil, nil, err
	}
	file, err := m.Encode()
	return m.Shape.Program(), m.Weights, file, err
}
