package v1model_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/stf"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/softswitch"
	"github.com/wiresum/wiresum/targets/bmv2/internal/simpleswitch"
)

// corpusVariable names a directory with NAME.stf, NAME.json and NAME.txtpb for
// each of p4c's v1model packet tests. runtime/softswitch/README.md says how to fill it.
const corpusVariable = "WIRESUM_STF_CORPUS"

// baselineFile, in that directory, lists the tests that pass on real BMv2. If it
// is missing, it is made.
const baselineFile = "bmv2-pass.txt"

func TestP4CCorpus(t *testing.T) {
	dir := os.Getenv(corpusVariable)
	if dir == "" {
		t.Skipf("%s is not set", corpusVariable)
	}
	names, passed := baseline(t, dir), 0
	for _, name := range names {
		sw, err := softswitch.Start(softswitch.Options{CPUPort: stf.CPUPort})
		must.Do(t, err)
		switch err := runCorpusTest(t, sw, filepath.Join(dir, name)); {
		case err == nil:
			passed++
		case errors.Is(err, stf.ErrRefused) && strings.Contains(err.Error(), "not supported by the embedded switch"):
			t.Logf("%s: %v", name, err)
		default:
			t.Errorf("%s: %v", name, err)
		}
	}
	t.Logf("%d of the %d tests that pass on BMv2 pass on the embedded switch", passed, len(names))
	if passed == 0 || passed*10 < len(names)*8 {
		t.Error("that is less than 80%")
	}
}

func baseline(t *testing.T, dir string) []string {
	path := filepath.Join(dir, baselineFile)
	if text, err := os.ReadFile(path); err == nil {
		return strings.Fields(string(text))
	}
	programs, err := filepath.Glob(filepath.Join(dir, "*.json"))
	must.Do(t, err)
	var names []string
	for _, program := range programs {
		sw, err := simpleswitch.Start(t.Context(), device.ServerOptions{CPUPort: stf.CPUPort})
		if errors.Is(err, exec.ErrNotFound) {
			t.Skip(err)
		}
		must.Do(t, err)
		stem := strings.TrimSuffix(program, ".json")
		if err := runCorpusTest(t, sw, stem); err != nil {
			t.Logf("on BMv2, %s: %v", filepath.Base(stem), err)
		} else {
			names = append(names, filepath.Base(stem))
		}
	}
	t.Logf("%d of %d compiled tests pass on BMv2", len(names), len(programs))
	must.Do(t, os.WriteFile(path, []byte(strings.Join(names, "\n")+"\n"), 0o644))
	return names
}

// runCorpusTest runs one test, and closes the switch.
func runCorpusTest(t *testing.T, sw device.Server, stem string) error {
	info := &configv1.P4Info{}
	must.Do(t, prototext.Unmarshal(readFile(t, stem+".txtpb"), info))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	err := stf.Run(ctx, sw, readFile(t, stem+".json"), info, string(readFile(t, stem+".stf")))
	return errors.Join(err, sw.Close())
}
