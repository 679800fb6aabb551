// Command aims passes on the output of "go test -bench", and ends it with a table of figure, aim and verdict.
// It fails if a benchmark did. A missed aim is no failure, since times depend on the machine.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func main() {
	if err := run(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

var result = regexp.MustCompile(`^Benchmark(\S+?)(?:-\d+)?\s+\d+\s(.*)`)

func run(in io.Reader, out io.Writer) error {
	figures, failures := make([][]float64, len(aims)), 0
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		if fmt.Fprintln(out, lines.Text()); strings.HasPrefix(lines.Text(), "FAIL\t") {
			failures++
		}
		match := result.FindStringSubmatch(lines.Text())
		for i := 0; match != nil && i < len(aims); i++ {
			figures[i] = append(figures[i], aims[i].figuresIn(match[1], strings.Fields(match[2]))...)
		}
	}
	fmt.Fprint(out, "\n| Work | Figure | Aim | Verdict |\n|---|--:|---|---|\n")
	for i, a := range aims {
		figure, verdict := a.judge(figures[i])
		fmt.Fprintf(out, "| %s | %s | %s %g | %s |\n", a.work, figure, a.bound, a.limit, verdict)
	}
	if failures > 0 {
		return fmt.Errorf("benchmarks failed in %d packages", failures)
	}
	return lines.Err()
}

// figuresIn takes a result: its name, and values each followed by its metric.
func (a aim) figuresIn(name string, fields []string) []float64 {
	i := slices.Index(fields, a.metric)
	if i < 1 || !strings.HasPrefix(name+"/", a.benchmark+"/") {
		return nil
	}
	figure, err := strconv.ParseFloat(fields[i-1], 64)
	if err != nil {
		figure = math.NaN()
	}
	return []float64{figure}
}

func (a aim) judge(figures []float64) (figure, verdict string) {
	if len(figures) == 0 {
		return "", "not run"
	}
	worst, met := slices.Max(figures), slices.Max(figures) <= a.limit
	if a.bound == atLeast {
		worst, met = slices.Min(figures), slices.Min(figures) >= a.limit
	}
	if figure = strconv.FormatFloat(worst, 'f', 2, 64); worst >= 20 {
		figure = strconv.FormatFloat(worst, 'f', 0, 64)
	}
	if met {
		return figure, "met"
	}
	return figure, "missed"
}
