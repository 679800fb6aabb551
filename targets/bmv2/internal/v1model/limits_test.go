package v1model_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/stf"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
	"github.com/wiresum/wiresum/targets/bmv2/internal/v1model"
)

var (
	oneField = []bmjson.Field{{Name: "x", Width: 32}}
	inX      = bmjson.FieldOf("in", "x")
	outX     = bmjson.FieldOf("out", "x")
)

type edit = func(*bmjson.Program)

func running(code ...bmjson.Primitive) edit {
	return func(p *bmjson.Program) { p.Actions[0].Primitives = append(p.Actions[0].Primitives, code...) }
}

func edited(t testing.TB, change edit) []byte {
	p := skeleton(oneField, oneField)
	p.FieldLists = []bmjson.FieldList{{ID: 1}}
	change(p)
	return marshal(t, p)
}

func wantError(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if wantCode(t, text, err, code); err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%q does not say %q", err, text)
	}
}

func TestRefusedAtLoad(t *testing.T) {
	deep := inX
	for range bmjson.MaxDepth + 1 {
		deep = bmjson.Unary("~", deep)
	}
	table := func(t bmjson.Table) edit {
		return func(p *bmjson.Program) { p.Pipelines[1].Tables = []bmjson.Table{t} }
	}
	c := dial(t, switchtest.Start(t, bmv2.Embedded, switchtest.Options{}), insecure.NewCredentials())
	must.Do(t, c.push(verifyAndCommit, 1))
	for want, change := range map[string]edit{
		`meter "m" is not supported`: func(p *bmjson.Program) { p.Meters = []bmjson.Object{{Name: "m"}} },
		`extern "e" of type "t" is not`: func(p *bmjson.Program) {
			p.Externs = []bmjson.Object{{Name: "e", Type: "t"}}
		},
		`action profile "a" is not`: func(p *bmjson.Program) {
			p.Pipelines[0].ActionProfiles = []bmjson.Object{{Name: "a"}}
		},
		`hash algorithm "toeplitz" is not`: func(p *bmjson.Program) {
			p.Calculations = []bmjson.Calculation{{Algo: "toeplitz"}}
		},
		"table t: idle timeout is not":        table(bmjson.Table{Name: "t", Type: "simple", SupportTimeout: true}),
		`run: primitive "bit_xor" is not`:     running(primitive("bit_xor")),
		"operator **, as a number, is not":    running(primitive("assign", outX, bmjson.Binary("**", inX, inX))),
		`there is no field "y"`:               running(primitive("assign", outX, bmjson.FieldOf("in", "y"))),
		"assign takes 2 parameters, not 1":    running(primitive("assign", outX)),
		"nested deeper than 400":              running(primitive("assign", outX, deep)),
		"intermediate value may exceed 16384": running(primitive("assert", bmjson.Binary("<<", inX, inX))),
		"version 2.25":                        func(p *bmjson.Program) { p.Meta.Version[1] = 25 },
		`a loop leads to "call"`:              func(p *bmjson.Program) { p.Pipelines[0].ActionCalls[0].Next = "call" },
		"outside the limit of 16384":          func(p *bmjson.Program) { p.HeaderTypes[1].Fields[0].Width = 1 << 30 },
		"past a register's limit": func(p *bmjson.Program) {
			p.Registers = []bmjson.Register{{Size: 1 << 31, Width: 2048}}
		},
		"counters past their limit": func(p *bmjson.Program) {
			p.Counters = []bmjson.Counter{{Size: 1 << 31}}
		},
	} {
		c.program = &frontend.Pipeline{JSON: edited(t, change)}
		wantError(t, c.push(verifyAndCommit, 2), codes.InvalidArgument, want)
	}
	c.program = &frontend.Pipeline{JSON: []byte("{\n\n]")}
	wantError(t, c.push(verifyAndCommit, 2), codes.InvalidArgument, "line 3")
	c.wantResult(byFixed, 1, 0x11) // the first program still runs
}

// On each of these, BMv2 crashes or never finishes.
func TestBrokenPacketEndsItsStream(t *testing.T) {
	sw := switchtest.Start(t, bmv2.Embedded, switchtest.Options{})
	for want, change := range map[string]edit{
		"action run: still looping": running(primitive("_jump", number(0))),
		"state start: still looping": func(p *bmjson.Program) {
			s := &p.Parsers[0].States[0]
			s.Ops, s.Transitions[0].Next = nil, "start"
		},
		"more than 4096 copies":    running(primitive("resubmit", number(1))),
		"4096 copies or passes":    running(primitive("recirculate", number(1))),
		"an assertion failed":      running(primitive("assert", inX)),
		"a division by zero":       running(primitive("assign", outX, bmjson.Binary("/", inX, inX))),
		"a shift by a negative":    running(primitive("assign", outX, bmjson.Binary(">>", inX, number(-1)))),
		"outside its header stack": indexPastStack,
		"grown by more than 512 bytes": func(p *bmjson.Program) {
			p.Deparsers[0].Order = slices.Repeat([]string{"out"}, 104)
		},
	} {
		err := stf.Run(t.Context(), sw, edited(t, change), &configv1.P4Info{}, "packet 0 0000000000")
		wantError(t, err, codes.Internal, want)
	}
}

func indexPastStack(p *bmjson.Program) {
	p.HeaderStacks = []bmjson.HeaderStack{{Name: "s", Type: "in", HeaderIDs: []int{1}}}
	running(primitive("add_header",
		bmjson.Binary("dereference_header_stack", bmjson.Named(bmjson.KindStack, "s"), number(1))))(p)
}

// nowhere is a switch whose groups and sessions all have two ports.
type nowhere struct{}

func (nowhere) Transmit(uint32, []byte) {}

func (nowhere) Digest(string, [][]byte) {}

func (nowhere) MulticastGroup(uint32) []p4rtserver.Replica {
	return []p4rtserver.Replica{{}, {Port: 1}}
}

func (n nowhere) CloneSession(id uint32) []p4rtserver.Replica { return n.MulticastGroup(id) }

func TestRegistersTakeMemoryOnlyWhenWritten(t *testing.T) {
	flows := bmjson.Named(bmjson.KindRegister, "flows")
	json := edited(t, func(p *bmjson.Program) {
		p.Registers = []bmjson.Register{{Name: "flows", Size: 1 << 20, Width: 2048}}
		running(primitive("register_write", flows, inX, number(-1)))(p)
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	pipeline, err := v1model.Load(nil, json)
	must.Do(t, err)
	for i := range byte(16) {
		must.Do(t, pipeline.Process(0, []byte{0, i, 0, 0, 0}, nowhere{}))
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("16 cells of a register of 256 MiB took %d bytes", used)
	}
}

// loadAndRun must not panic or hang. It reports whether the program loaded.
func loadAndRun(json []byte, frames ...[]byte) bool {
	pipeline, err := v1model.Load(nil, json)
	for i := 0; err == nil && i < len(frames); i++ {
		_ = pipeline.Process(1, frames[i], nowhere{}) // an error is a fair outcome
	}
	return err == nil
}

func seedPrograms(t testing.TB) [][]byte {
	return [][]byte{
		marshal(t, newGenerator(0, 3).program()), compile(t, "control").JSON,
		compile(t, "parsing").JSON, compile(t, "copies").JSON,
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(edited(f, indexPastStack), []byte{})
	for _, json := range seedPrograms(f) {
		f.Add(json, []byte{1, 2, 3, 4, 5, 6, 7, 8})
	}
	f.Fuzz(func(_ *testing.T, json, frame []byte) { loadAndRun(json, frame) })
}

// TestMutatedPrograms swaps one value of a program for another. That keeps the
// JSON well formed, and so gets further into the loader than most of FuzzLoad.
func TestMutatedPrograms(t *testing.T) {
	value := regexp.MustCompile(`("[^"\\]*"|-?\d+|null|true|false)\s*[,\]}]`)
	odd := []string{
		"0", "-1", "63", "64", "65", "100000", "null", `""`, `"-0x01"`, `"0xffffffffffffffffff"`, "[]", "{}",
	}
	random, loaded := rand.New(rand.NewPCG(1, 1)), 0
	for _, json := range seedPrograms(t) {
		values := value.FindAllSubmatchIndex(json, -1)
		for range *programs * 5 {
			at, from := values[random.IntN(len(values))], values[random.IntN(len(values))]
			other := json[from[2]:from[3]]
			if random.IntN(3) == 0 {
				other = []byte(odd[random.IntN(len(odd))])
			}
			var frames [][]byte
			for kind := range byte(8) {
				frames = append(frames, bytes.Repeat([]byte{kind}, 1+random.IntN(30)))
			}
			if loadAndRun(slices.Concat(json[:at[2]], other, json[at[3]:]), frames...) {
				loaded++
			}
		}
	}
	if loaded == 0 {
		t.Error("no mutant loaded, so none ran")
	}
}
