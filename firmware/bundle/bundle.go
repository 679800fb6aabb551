// Package bundle is the format of compiled firmware: a directory with a
// manifest, the float model, the program, its table entries, and whatever
// files its target adds. The same input gives the same bytes.
package bundle

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/traffic"
)

// Target names what a bundle runs on.
type Target string

// The targets.
const (
	BMv2   Target = "bmv2"
	Native Target = "native"
	NP5    Target = "np5"
	XDP    Target = "xdp"
	// Fixed is no firmware: it is the integer arithmetic of package tensor, on a controller.
	Fixed Target = "fixed"
)

// Frame configures the part of the firmware that is not the model. The zero
// Frame is the defaults.
type Frame struct {
	// Slots is the size of the flow table, a power of two.
	Slots int `json:"slots"`
	// IdleMicroseconds is the quiet time that ends a UDP flow, and lets a TCP connection lose its slot.
	IdleMicroseconds int64 `json:"idle_microseconds"`
}

// Defaults and limits of a Frame.
const (
	DefaultSlots = 1 << 16
	MaxSlots     = 1 << 22
	DefaultIdle  = traffic.DefaultIdle
	maxIdle      = 30 * 24 * time.Hour
)

// Idle returns the idle timeout.
func (f Frame) Idle() time.Duration { return time.Duration(f.IdleMicroseconds) * time.Microsecond }

// Brief returns the quiet time after which a flow that is no TCP connection can lose its slot.
func (f Frame) Brief() time.Duration { return min(traffic.Brief, f.Idle()) }

// complete checks a frame, and gives the smallest table room for all the ways of one flow.
func (f *Frame) complete() error {
	if f.Slots < 1 || f.Slots > MaxSlots || bits.OnesCount(uint(f.Slots)) != 1 {
		return fmt.Errorf("%d slots; the flow table's size must be a power of two, up to %d", f.Slots, MaxSlots)
	}
	if f.IdleMicroseconds < 1 || f.IdleMicroseconds > maxIdle.Microseconds() {
		return fmt.Errorf("the idle timeout must lie between 1µs and %s", maxIdle)
	}
	f.Slots = max(f.Slots, traffic.Ways)
	return nil
}

// Bundle is a compiled model. It is inert: targets and devices run it.
type Bundle struct {
	Kind   Kind
	Target Target

	// A Classifier has these three, and a bundle of the kind Rwnd the fourth.
	Options compiler.Options
	Frame   Frame
	Model   *model.Model
	Policy  *rwnd.Policy

	// Program and Contents are the tables that a device keeps in its banks.
	Program  *ir.Program
	Contents ir.Contents
	// Files holds the target's own files, by name.
	Files map[string][]byte

	frameVersion int  // of those files
	programHash  Hash // as sealed into them
}

// Linker is a target, as far as making a bundle goes.
type Linker interface {
	Name() Target
	// Link fills in Files, and may rewrite the tables in a form that suits the target.
	Link(ctx context.Context, b *Bundle) error
}

// New returns the bundle of a classifier.
func New(ctx context.Context, target Linker, compiled *compiler.Compiled, f Frame) (*Bundle, error) {
	f = Frame{cmp.Or(f.Slots, DefaultSlots), cmp.Or(f.IdleMicroseconds, DefaultIdle.Microseconds())}
	if err := f.complete(); err != nil {
		return nil, err
	}
	return Bundle{
		Kind: Classifier, Options: compiled.Options, Frame: f,
		Model: compiled.Model, Program: compiled.Program, Contents: compiled.Contents,
	}.Linked(ctx, target)
}

// OfPolicy returns the bundle of a window policy. The firmware is the same for every policy.
func OfPolicy(ctx context.Context, target Linker, p *rwnd.Policy) (*Bundle, error) {
	b := Bundle{Kind: Rwnd, Policy: p}
	b.setWindows(p.Table())
	return b.Linked(ctx, target)
}

// Linked returns a copy of the bundle with the target's firmware of today.
func (b Bundle) Linked(ctx context.Context, target Linker) (*Bundle, error) {
	b.Target, b.Files, b.frameVersion, b.programHash = target.Name(), map[string][]byte{}, frame.Version, Hash{}
	if err := target.Link(ctx, &b); err != nil {
		return nil, err
	}
	b.seal()
	return &b, nil
}

// Outdated reports whether the firmware is of an earlier release, which today's controller cannot drive.
func (b *Bundle) Outdated() bool { return !b.Kind.Multiplies() && b.frameVersion < frame.Version }

// RwndTable is the one table of a window policy: the window in each state.
var RwndTable = ir.Table{Name: "windows", Kind: ir.Constants, Keys: []int{rwnd.Rows}, Lanes: 1, Width: 32}

func (b *Bundle) setWindows(windows rwnd.Table) {
	b.Program, b.Contents = &ir.Program{Tables: []ir.Table{RwndTable}}, ir.Contents{}
	for _, window := range windows {
		b.Contents[RwndTable.Name] = append(b.Contents[RwndTable.Name], ir.Row{int64(window)})
	}
}

// Windows returns the rows of RwndTable.
func (b *Bundle) Windows() (windows rwnd.Table) {
	for state, row := range b.Contents[RwndTable.Name] {
		windows[state] = uint32(row[0])
	}
	return windows
}

// Classes returns the names of a classifier's classes.
func (b *Bundle) Classes() []string {
	if b.Model == nil {
		return nil
	}
	return b.Model.Classes
}
