package main

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

func TestTheWorstFigureIsJudged(t *testing.T) {
	var out strings.Builder
	err := run(strings.NewReader(`BenchmarkNativeClassify/new-addresses-2  1  1.7 speedup-of-two-cores  9 speedup-over-ndpiReader
BenchmarkNativeClassify/same-addresses-2  1  1.5 speedup-of-two-cores
BenchmarkUpdateFleet/10-2  1  9 x-cpu-of-10
FAIL	example	1s`), &out)
	for _, want := range []string{"| 1.50 | at least 1.6 | missed |", "| 9.00 | at least 4 | met |", "one of 10 |  | at most 1.5 | not run |"} {
		if !strings.Contains(out.String(), want) || err == nil {
			t.Errorf("%q is not in\n%s%v", want, &out, err)
		}
	}
}

func TestEveryBenchmarkHasAnAim(t *testing.T) {
	root, found := os.DirFS("../../.."), 0
	must.Do(t, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range regexp.MustCompile(`(?m)^func Benchmark(\w+)`).FindAllStringSubmatch(string(source), -1) {
			if found++; !slices.ContainsFunc(aims, func(a aim) bool { return strings.HasPrefix(a.benchmark+"/", match[1]+"/") }) {
				t.Errorf("%s: Benchmark%s has no aim", path, match[1])
			}
		}
		return err
	}))
	if found == 0 {
		t.Error("found no benchmark")
	}
}
