package native_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
)

// BenchmarkNativeKernel compares flow index and size in, verdict out, for the
// 50-8-3 network, with the paper's loops in C.
func BenchmarkNativeKernel(b *testing.B) {
	m := modeltest.Paper(1)
	m.Decision = m.Decision.AsMargin() // the C loop's rule, so that the verdicts must be equal
	compiled, packets := bench.Compile(b, m), bench.Load()
	program := buildPaperLoop(b, compiled)
	best, bestVerdicts := kernelContestant(b, compiled, kernel.Best(), packets)
	portable, portableVerdicts := kernelContestant(b, compiled, kernel.Portable, packets)
	fixed, fixedVerdicts := cContestant(b, program, "fixed", packets)
	float, _ := cContestant(b, program, "float", packets)

	times := bench.TakeTurns(b, bench.Rounds, len(packets), best, portable, fixed, float)
	for i, want := range fixedVerdicts {
		if bestVerdicts[i] != uint32(want) || portableVerdicts[i] != uint32(want) {
			b.Fatalf("packet %d: C gives verdict %d, %s %d and portable %d",
				i, want, kernel.Best().Name, bestVerdicts[i], portableVerdicts[i])
		}
	}
	b.ReportMetric(times[0], "ns/packet")
	b.ReportMetric(times[2]/times[0], "speedup-over-C-fixed")
	b.ReportMetric(times[3]/times[0], "speedup-over-C-float")
	b.ReportMetric(times[2]/times[1], "portable-speedup-over-C-fixed")
}

// kernelContestant pays for copying each batch in and out.
func kernelContestant(b *testing.B, compiled *compiler.Compiled, set *kernel.Set,
	packets []bench.Packet) (func() time.Duration, []uint32) {
	machine, err := kernel.New(compiled.Program, compiled.Contents, set, bench.Flows)
	if err != nil {
		b.Fatal(err)
	}
	flows, sizes, verdicts := make([]uint32, len(packets)), make([]uint32, len(packets)), make([]uint32, len(packets))
	for i, p := range packets {
		flows[i], sizes[i] = kernel.Flow(p.Flow, p.First == 1), uint32(p.Size)
	}
	pass := func() {
		for first := 0; first < len(packets); first += kernel.BatchSize {
			copy(machine.Flows[:], flows[first:])
			machine.Run(copy(machine.Size[:], sizes[first:]))
			copy(verdicts[first:], machine.Verdicts[:])
		}
	}
	return func() time.Duration { return bench.FastestPass(b, 5, pass) }, verdicts
}

func cContestant(b *testing.B, program, arithmetic string, packets []bench.Packet) (func() time.Duration, []byte) {
	input, err := binary.Append(nil, binary.NativeEndian, packets)
	if err != nil {
		b.Fatal(err)
	}
	verdicts := make([]byte, len(packets))
	return func() time.Duration {
		cmd := exec.Command(program, arithmetic, "5")
		cmd.Stdin = bytes.NewReader(input)
		result, err := cmd.Output()
		if err != nil {
			b.Fatal(err)
		}
		copy(verdicts, result[8:])
		return time.Duration(binary.NativeEndian.Uint64(result))
	}, verdicts
}

func buildPaperLoop(b *testing.B, compiled *compiler.Compiled) string {
	if _, err := exec.LookPath("gcc"); err != nil {
		b.Skip("the paper's loop needs gcc:", err)
	}
	dir := b.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "model.h"), modelHeader(compiled), 0o666); err != nil {
		b.Fatal(err)
	}
	program := filepath.Join(dir, "paper_loop")
	if out, err := exec.Command("gcc", "-O3", "-march=native", "-I", dir, "-o", program,
		"testdata/paper_loop.c", "-lm").CombinedOutput(); err != nil {
		b.Fatalf("gcc: %v\n%s", err, out)
	}
	return program
}

func modelHeader(compiled *compiler.Compiled) []byte {
	m, fixed := compiled.Model, compiled.Layers
	margin := math.Ceil(math.Ldexp(m.Decision.Threshold, fixed[1].Frac))
	header := fmt.Appendf(nil, "enum { FLOWS = %d, PACKETS = %d, BINS = %d, UNITS = %d, CLASSES = %d, "+
		"MARGIN = %.0f };\n",
		bench.Flows, bench.Flows*model.DefaultWindow, m.Features.Inputs(),
		len(m.Layers[0].Bias), len(m.Classes), margin)
	braces := strings.NewReplacer("[", "{", "]", "}", " ", ", ")
	for _, array := range [][2]string{
		{"int32_t fixed_wxh[BINS][UNITS]", fmt.Sprint(fixed[0].Weights)},
		{"int32_t fixed_bh[UNITS]", fmt.Sprint(fixed[0].Bias)},
		{"int32_t fixed_why[UNITS][CLASSES]", fmt.Sprint(fixed[1].Weights)},
		{"int32_t fixed_by[CLASSES]", fmt.Sprint(fixed[1].Bias)},
		{"float float_wxh[BINS][UNITS]", fmt.Sprint(m.Layers[0].Weights)},
		{"float float_bh[UNITS]", fmt.Sprint(m.Layers[0].Bias)},
		{"float float_why[UNITS][CLASSES]", fmt.Sprint(m.Layers[1].Weights)},
		{"float float_by[CLASSES]", fmt.Sprint(m.Layers[1].Bias)},
	} {
		header = fmt.Appendf(header, "static const %s = %s;\n", array[0], braces.Replace(array[1]))
	}
	return header
}
