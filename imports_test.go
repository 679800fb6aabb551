package wiresum_test

import (
	"go/types"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/wiresum/wiresum/internal/testing/must"
)

const module = "github.com/wiresum/wiresum"

// layers lists, from the bottom, the folders that may import those before them.
// Package device is the contract between targets and the rest of runtime.
var layers = []string{
	"internal", "traffic", "model", "compiler", "firmware", "runtime/device", "targets", "runtime", "conformance", "", "cmd",
}

// product returns the packages that users get, without the helpers of tests and the examples' own.
var product = sync.OnceValue(func() []*packages.Package {
	mode := packages.NeedName | packages.NeedImports | packages.NeedTypes
	return slices.DeleteFunc(must.Be(packages.Load(&packages.Config{Mode: mode}, "./...")),
		func(p *packages.Package) bool {
			return within(pathOf(p.PkgPath), "internal/testing") || within(pathOf(p.PkgPath), "examples") ||
				strings.HasSuffix(p.PkgPath, "test")
		})
})

func pathOf(pkg string) string { return strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/") }

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return within(path, layer) })
}

func mayImport(from, to string) bool {
	switch {
	case within(to, "internal/testing"):
		return false
	case within(from, "trainer"):
		return within(to, "trainer") || layerOf(to) >= 0 && layerOf(to) <= layerOf("model")
	case within(to, "trainer"):
		return from == "runtime/rwndloop" || from == "runtime/outlook" || layerOf(from) >= layerOf("conformance")
	case within(to, "examples"):
		return layerOf(from) >= layerOf("")
	case strings.HasPrefix(from, "targets/") && strings.HasPrefix(to, "targets/"):
		target := func(path string) string { return strings.Split(path, "/")[1] }
		return target(to) == target(from) || target(to) == "internal"
	}
	return layerOf(from) >= layerOf(to)
}

func TestImportsRunOneWay(t *testing.T) {
	shared := 0
	for _, p := range product() {
		from := pathOf(p.PkgPath)
		if within(from, "internal") {
			shared++
		}
		for to := range p.Imports {
			if within(to, module) && !mayImport(from, pathOf(to)) {
				t.Errorf("%s imports %s", from, pathOf(to))
			}
		}
	}
	if shared == 0 || shared > 12 {
		t.Errorf("internal has %d packages, and is to have at most 12", shared)
	}
}

func TestOnlyTheXDPTargetImportsEBPF(t *testing.T) {
	for _, p := range product() {
		if _, imports := p.Imports["github.com/cilium/ebpf"]; imports && !within(pathOf(p.PkgPath), "targets/xdp") {
			t.Errorf("%s does", p.PkgPath)
		}
	}
}

func TestNoExportedSignatureNamesAnInternalType(t *testing.T) {
	public := 0
	for _, p := range product() {
		if slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			for _, object := range exportedParts(p.Types.Scope().Lookup(name)) {
				if public++; strings.Contains(types.TypeString(object.Type(), nil), "/internal/") {
					t.Errorf("%s: %s", name, object)
				}
			}
		}
	}
	t.Log(public, "exported names, with methods and fields")
}

// exportedParts returns an object with its methods and fields, as far as they are exported.
func exportedParts(object types.Object) []types.Object {
	if !object.Exported() {
		return nil
	}
	parts := []types.Object{object}
	if named, ok := object.Type().(*types.Named); ok && named.Obj() == object {
		for _, method := range typeutil.IntuitiveMethodSet(named, nil) {
			parts = append(parts, method.Obj())
		}
		if fields, ok := named.Underlying().(*types.Struct); ok {
			for field := range fields.Fields() {
				parts = append(parts, field)
			}
		}
	}
	return slices.DeleteFunc(parts, func(part types.Object) bool { return !part.Exported() })
}
