// Package bundle is the format of compiled firmware: a directory with a
// manifest, the float model, the program, its table entries, and whatever
// files its target adds. The same input gives the same bytes.
package bundle

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/bits"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// Target names what a bundle runs on.
type Target string

// The targets.
const (
	BMv2   Target = "bmv2"
	Native Target = "native"
	NP5    Target = "np5"
	XDP    Target = "xdp"
)

// Frame configures the part of the firmware that is not the model. The zero
// Frame is the defaults.
type Frame struct {
	// Slots is the size of the flow table, a power of two.
	Slots int `json:"slots"`
	// IdleMicroseconds is how long a flow must have been quiet before another
	// can take its slot.
	IdleMicroseconds int64 `json:"idle_microseconds"`
}

// Defaults and limits of a Frame.
const (
	DefaultSlots = 1 << 16
	MaxSlots     = 1 << 22
	DefaultIdle  = time.Minute
	MaxIdle      = 30 * 24 * time.Hour
)

// Idle returns the idle timeout.
func (f Frame) Idle() time.Duration { return time.Duration(f.IdleMicroseconds) * time.Microsecond }

func (f Frame) validate() error {
	if f.Slots < 1 || f.Slots > MaxSlots || bits.OnesCount(uint(f.Slots)) != 1 {
		return fmt.Errorf("%d slots; the flow table's size must be a power of two, up to %d", f.Slots, MaxSlots)
	}
	if f.IdleMicroseconds < 1 || f.IdleMicroseconds > MaxIdle.Microseconds() {
		return fmt.Errorf("the idle timeout must lie between 1µs and %s", MaxIdle)
	}
	return nil
}

// Bundle is compiled firmware. It is inert: targets and devices run it.
type Bundle struct {
	Target   Target
	Options  compiler.Options
	Frame    Frame
	Model    *model.Model
	Program  *ir.Program
	Contents ir.Contents
	// Files holds the target's own files, by name.
	Files map[string][]byte
}

// New starts a bundle, to which a target then adds its files.
func New(target Target, compiled *compiler.Compiled, frame Frame) (*Bundle, error) {
	frame = Frame{cmp.Or(frame.Slots, DefaultSlots), cmp.Or(frame.IdleMicroseconds, DefaultIdle.Microseconds())}
	if err := frame.validate(); err != nil {
		return nil, err
	}
	return &Bundle{
		Target: target, Options: compiled.Options, Frame: frame,
		Model: compiled.Model, Program: compiled.Program, Contents: compiled.Contents,
		Files: map[string][]byte{},
	}, nil
}

// Hash is a SHA-256 sum.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns enough of the hash for a person to compare.
func (h Hash) Short() string { return h.String()[:12] }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("%q is no SHA-256 sum", text)
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// ProgramHash identifies the firmware without its entries. A device can be
// updated from one bundle to another exactly when they share it.
func (b *Bundle) ProgramHash() Hash {
	return hashOf(struct {
		Target  Target
		Frame   Frame
		Program *ir.Program
	}{b.Target, b.Frame, b.Program})
}

// ModelHash identifies what a bank holds: the entries, and the names of the
// classes that they give.
func (b *Bundle) ModelHash() Hash {
	return hashOf(struct {
		Classes  []string
		Contents ir.Contents
	}{b.Model.Classes, b.Contents})
}

func hashOf[T any](value T) Hash {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // integers and strings always encode
	}
	return sha256.Sum256(data)
}
