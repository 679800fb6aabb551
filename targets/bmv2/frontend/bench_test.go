package frontend_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// compileCommand, as its first argument, makes the test binary a compiler.
const compileCommand = "compile-p4"

func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != compileCommand {
		os.Exit(m.Run())
	}
	if err := compileToFiles(os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func compileToFiles(source, jsonPath, infoPath string) error {
	p, err := frontend.Compile(context.Background(), frontend.Builtin, source)
	if err != nil {
		return err
	}
	info, err := proto.Marshal(p.P4Info)
	return errors.Join(err, os.WriteFile(jsonPath, p.JSON, 0o644), os.WriteFile(infoPath, info, 0o644))
}

// BenchmarkAgainstP4C compares CPU time from source file to output files. Each
// compilation is a new process, so ANTLR has learnt nothing from the last.
func BenchmarkAgainstP4C(b *testing.B) {
	needP4C(b)
	self, err := os.Executable()
	must.Do(b, err)
	jsonPath, infoPath := filepath.Join(b.TempDir(), "out.json"), filepath.Join(b.TempDir(), "out.bin")
	for _, source := range []string{"../testdata/fused.p4", "../testdata/paper.p4", "testdata/tables.p4"} {
		b.Run(filepath.Base(source), func(b *testing.B) {
			var builtin, p4c time.Duration
			for b.Loop() {
				builtin += cpuTime(b, self, compileCommand, source, jsonPath, infoPath)
				p4c += cpuTime(b, "p4c-bm2-ss", source, "-o", jsonPath, "--p4runtime-files", infoPath)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(builtin.Seconds()*1000/float64(b.N), "builtin-ms")
			b.ReportMetric(p4c.Seconds()*1000/float64(b.N), "p4c-ms")
			b.ReportMetric(builtin.Seconds()/p4c.Seconds(), "builtin/p4c")
		})
	}
}

func cpuTime(b *testing.B, program string, args ...string) time.Duration {
	cmd := exec.CommandContext(b.Context(), program, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", program, err, output)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
