// Package device is the contract between targets and controllers: what every live target looks like to a controller: a
// program, two banks of model tables, and a few small tables that say which
// bank is live and what the classes are called.
//
// The interfaces are implemented by wiresum's own devices. To intercept a
// call, embed one.
package device

import (
	"context"
	"errors"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/traffic"
)

// Errors that a controller acts on.
var (
	ErrNoProgram      = errors.New("the device runs no program")
	ErrForeignProgram = errors.New("the device runs a program that is not wiresum's")
	ErrNoLimiter      = errors.New("the device does not run the firmware of a window policy; `deploy --replace` loads it")
	ErrNoVerdicts     = errors.New("the device runs a window policy, or the classifier of another release")
	ErrLostLock       = errors.New("lost the primary role")
)

// Device is a live target. Reading needs no lock.
type Device interface {
	// Name is the device's address or interface, for messages.
	Name() string
	// State fails with ErrNoProgram or ErrForeignProgram without wiresum's firmware.
	State(ctx context.Context) (*State, error)
	// Runs reports whether the device runs the bundle's very firmware, and not
	// just a program that the bundle fits.
	Runs(ctx context.Context, b *bundle.Bundle) (bool, error)
	// ReadBank returns Table.Rows rows for each table, nil where one is absent.
	// Verdicts in them are class ids.
	ReadBank(ctx context.Context, program *ir.Program, bank Bank) (ir.Contents, error)
	Counters(ctx context.Context) (*Counters, error)
	// Slot is the flow table's slot function, for a table of the given size.
	Slot(key traffic.Key, slots int) uint32
	// Lock makes the caller the only writer, or says who else is.
	Lock(ctx context.Context) (Session, error)
	// Watch passes on the device's digests until ctx ends or the
	// connection is lost. It does not keep a writer out.
	Watch(ctx context.Context, deliver func(Digest)) error
	Close() error
}

// RowReader is a device that reads a few rows faster than a whole bank.
type RowReader interface {
	// ReadRows is ReadBank, but may leave out the rows that changes do not name.
	ReadRows(ctx context.Context, program *ir.Program, bank Bank, changes []Change) (ir.Contents, error)
}

// ConfigChecker is a device that can refuse a config before anything is written.
type ConfigChecker interface {
	CheckConfig(ctx context.Context, config Config) error
}

// Writer is the writes of an update. Each has taken effect when it returns.
type Writer interface {
	WriteHeader(ctx context.Context, bank Bank, header Header) error
	// AddClasses names class ids that the device does not have yet.
	AddClasses(ctx context.Context, classes []Class) error
	WriteBank(ctx context.Context, program *ir.Program, bank Bank, changes []Change) error
	// WriteRules fills the idle bank of rules, once no packet that began on it is left.
	WriteRules(ctx context.Context, rules Rules) error
	// WriteLive is one atomic write: of the model, the bank of rules and their policy.
	WriteLive(ctx context.Context, live Live, rules Rules) error
	// WritePorts changes forwarding, or a window policy's ports, from the state last read to config.
	WritePorts(ctx context.Context, from *State, config Config) error
}

// Session is the right to write. Once it is lost, calls fail with ErrLostLock.
type Session interface {
	Writer
	// Install replaces the program, which empties every table and the flow table.
	Install(ctx context.Context, b *bundle.Bundle) error
	// Probe runs frames through the classifier, in order, in slots of their own.
	Probe(ctx context.Context, run ProbeRun, probes []Probe) ([]Answer, error)
	// Flows returns what the slots of real traffic hold, flows that have ended included.
	Flows(ctx context.Context) ([]Flow, error)
	// Forget ends flows, unless their slots have come to hold another class. Their next packets begin new ones.
	Forget(ctx context.Context, flows []Flow) error
	// Limiter gives a controller the firmware of a window policy, until it closes the result.
	Limiter(ctx context.Context) (rwnd.Limiter, error)
	Unlock()
}

// Preparer is a session that can fill a classifier before any packet meets it.
type Preparer interface {
	// Prepare is Install, but the old program runs on until fill has succeeded with the new one.
	Prepare(ctx context.Context, b *bundle.Bundle, fill func(Device, Session) error) error
}

// Change replaces one row of a table. Old is nil if the row is absent, and New
// is nil if it is to be.
type Change struct {
	Table    string
	Row      int
	Old, New ir.Row
}
