// Package v1model executes BMv2 JSON as simple_switch does.
//
// Load turns a program into closures over one array of words, which holds every
// header of the packet in hand. BMv2 computes with unbounded integers; here each
// expression gets a bound at load, and so runs on a uint64 where that is enough,
// or else on as few words as its consumer looks at.
package v1model

import (
	"fmt"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// Limits on a program, checked at load.
const (
	maxWidth         = 1 << 14 // bits in a field, a parameter or an intermediate value
	maxStateWords    = 1 << 15 // in all headers and metadata
	maxScratchWords  = 1 << 21 // in all wide constants and intermediate values
	maxRegisterWords = 1 << 31 // of one register; a cell takes memory once it is written
	maxCounterCells  = 1 << 21 // in all counters
	maxInputBits     = 1 << 16 // in one key, digest, hash or list of parameters
)

// A loader resolves the names of a program while it builds a machine.
type loader struct {
	*machine
	source *bmjson.Program

	headers      map[string]*header
	unions       map[string]*union
	stacks       map[string]*stack
	unionStacks  map[string]*stack
	registers    map[string]*register
	calculations map[string]func() uint64
	actions      map[int]*action
	errorCodes   map[string]uint64

	params       []slot // of the action being loaded
	scratchWords int
	where        string // the object being loaded, for errors
}

// A refusal unwinds the loader. It never leaves Load.
type refusal struct{ error }

func (l *loader) refuse(format string, args ...any) {
	panic(refusal{fmt.Errorf("%s: %s", l.where, fmt.Sprintf(format, args...))})
}

// lacks refuses a feature that BMv2 may well have.
func (l *loader) lacks(format string, args ...any) {
	l.refuse("%s is not supported by the embedded switch", fmt.Sprintf(format, args...))
}

// find returns the object that a program refers to.
func find[K comparable, V any](l *loader, objects map[K]V, kind string, key K) V {
	v, ok := objects[key]
	if !ok {
		l.refuse("there is no %s %#v", kind, key)
	}
	return v
}

// index loads a list of objects, each under the key that load returns.
func index[T any, K comparable, V any](l *loader, list []T, kind string, load func(T) (K, V)) map[K]V {
	objects := make(map[K]V, len(list))
	for _, item := range list {
		key, v := load(item)
		if _, taken := objects[key]; taken {
			l.refuse("%s %#v is declared twice", kind, key)
		}
		objects[key] = v
	}
	return objects
}

// Load is the p4rtserver.Target whose device config is BMv2 JSON.
func Load(_ *configv1.P4Info, deviceConfig []byte) (_ p4rtserver.Pipeline, err error) {
	source, err := bmjson.Parse(deviceConfig)
	if err != nil {
		return nil, err
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	l := &loader{machine: &machine{}, source: source}
	l.refuseMissingFeatures()
	l.loadHeaders()
	l.loadStandardMetadata()
	l.loadRegisters()
	l.loadCounters()
	l.loadCalculations()
	l.loadFieldLists()
	l.actions = index(l, source.Actions, "action", l.loadAction)
	l.loadParser()
	l.loadControls()
	l.loadChecksums()
	l.loadDeparser()
	return l.machine, nil
}

func (l *loader) refuseMissingFeatures() {
	l.where = "program"
	if meters := l.source.Meters; len(meters) > 0 {
		l.lacks("meter %q", meters[0].Name)
	}
	if externs := l.source.Externs; len(externs) > 0 {
		l.lacks("extern %q of type %q", externs[0].Name, externs[0].Type)
	}
	for _, p := range l.source.Pipelines {
		if profiles := p.ActionProfiles; len(profiles) > 0 {
			l.lacks("action profile %q", profiles[0].Name)
		}
	}
}

func (l *loader) checkWidth(width int) {
	if width < 0 || width > maxWidth {
		l.refuse("a width of %d bits is outside the limit of %d", width, maxWidth)
	}
}

// checkInput bounds the sum of the widths in a key or the like.
func (l *loader) checkInput(bits int) {
	if bits > maxInputBits {
		l.refuse("its parts have more than %d bits together", maxInputBits)
	}
}

// scratch returns n words for one expression's own use.
func (l *loader) scratch(n int) []uint64 {
	if n > maxWidth/64+1 {
		l.refuse("an intermediate value may exceed %d bits", maxWidth)
	}
	if l.scratchWords += n; l.scratchWords > maxScratchWords {
		l.refuse("the program's wide expressions need more than %d MiB", maxScratchWords>>17)
	}
	return make([]uint64, n)
}
