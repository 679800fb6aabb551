package frontend_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

const (
	// samplesVariable names a copy of p4c's testdata/p4_16_samples.
	samplesVariable = "WIRESUM_P4C_SAMPLES"
	// compiledVariable names a directory with p4c's NAME.txtpb for those samples.
	compiledVariable = "WIRESUM_STF_CORPUS"
)

var otherArchitecture = regexp.MustCompile(`^the (architecture|package) `)

// sample is one of p4c's v1model packet tests that the built-in front end accepts.
type sample struct {
	name     string
	stf      string
	pipeline *frontend.Pipeline
}

// compileSamples fails the test if a sample is called wrong rather than unsupported.
func compileSamples(t *testing.T) (samples []sample) {
	scripts, err := filepath.Glob(filepath.Join(directoryIn(t, samplesVariable), "*-bmv2.stf"))
	must.Do(t, err)
	refused := 0
	for _, script := range scripts {
		stem := strings.TrimSuffix(script, ".stf")
		pipeline, err := frontend.Compile(t.Context(), frontend.Builtin, stem+".p4")
		fault, _ := errors.AsType[*frontend.Error](err)
		switch {
		case err == nil:
			samples = append(samples, sample{filepath.Base(stem), readFile(t, script), pipeline})
		case errors.Is(err, os.ErrNotExist), fault != nil && otherArchitecture.MatchString(fault.Message):
		case fault != nil && fault.Unsupported:
			refused++
			t.Logf("%s: %s", filepath.Base(stem), fault.Message)
		default:
			t.Error(err)
		}
	}
	t.Logf("%d v1model programs compiled, %d refused by name", len(samples), refused)
	if len(samples) < 40 {
		t.Fatal("that is fewer than 40")
	}
	return samples
}

func directoryIn(t *testing.T, variable string) string {
	dir := os.Getenv(variable)
	if dir == "" {
		t.Skipf("%s is not set", variable)
	}
	return dir
}

func TestSamplesGiveTheExpectedPackets(t *testing.T) {
	samples := compileSamples(t)
	for _, kind := range []bmv2.Switch{bmv2.Embedded, bmv2.Real} {
		for _, s := range samples {
			t.Run(string(kind)+"/"+s.name, func(t *testing.T) { play(t, kind, s.pipeline, s.stf) })
		}
	}
}

func TestSamplesHaveP4CsNames(t *testing.T) {
	dir, compared := directoryIn(t, compiledVariable), 0
	for _, s := range compileSamples(t) {
		text, err := os.ReadFile(filepath.Join(dir, s.name+".txtpb"))
		if errors.Is(err, os.ErrNotExist) {
			continue // this p4c is older than the sample
		}
		want := new(p4configv1.P4Info)
		must.Do(t, errors.Join(err, prototext.Unmarshal(text, want)))
		t.Run(s.name, func(t *testing.T) { compareP4Info(t, s.pipeline.P4Info, want) })
		compared++
	}
	if t.Logf("compared %d P4Infos", compared); compared == 0 {
		t.Fail()
	}
}
