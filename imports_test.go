package wiresum_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/wiresum/wiresum/"

// layers lists, from the bottom, the folders that may import those before them.
var layers = []string{"traffic", "model", "compiler", "firmware", "targets", "runtime", "conformance", "cmd"}

func mayImport(from, to string) bool {
	layerOf := func(path string) string { return strings.Split(path, "/")[0] }
	above := func(a, b string) bool { return slices.Index(layers, a) >= slices.Index(layers, b) }
	switch source, target := layerOf(from), layerOf(to); {
	case source == target:
		return true
	case target == "trainer":
		return strings.HasPrefix(from, "runtime/control") || above(source, "conformance")
	case source == "trainer":
		return above("model", target)
	default:
		return above(source, target)
	}
}

// Shared packages under internal/ belong to no layer, so they are followed to
// what they import in turn.
func TestImportsRunOneWay(t *testing.T) {
	imports := map[string][]string{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := filepath.ToSlash(filepath.Dir(path))
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours && !slices.Contains(imports[from], to) {
				imports[from] = append(imports[from], to)
			}
		}
		return nil
	})
	if err != nil || len(imports["cmd/wiresum"]) == 0 {
		t.Fatalf("found no imports (%v)", err)
	}
	outside := func(path string) bool {
		return strings.HasPrefix(path, "internal/") || strings.HasPrefix(path, "examples/")
	}
	var follow func(from, through string)
	follow = func(from, through string) {
		for _, to := range imports[through] {
			if outside(to) {
				follow(from, to)
			} else if !mayImport(from, to) {
				t.Errorf("%s imports %s, in %s", from, to, through)
			}
		}
	}
	for from := range imports {
		if !outside(from) {
			follow(from, from)
		}
	}
}
