package wiresum_test

import (
	"cmp"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

// promisedAPI has a line for each name that the manual and the examples show. Lines
// are only ever added, unless CHANGELOG.md has the upgrade step for the change.
const promisedAPI = "testdata/api.txt"

// currentAPI returns the type of every exported name, method and field, by a key such as "trainer/mlp.Options.Seed".
func currentAPI() map[string]string {
	api := map[string]string{}
	for _, p := range product() {
		if strings.Contains(p.PkgPath+"/", "/internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			for i, part := range exportedParts(p.Types.Scope().Lookup(name)) {
				key := cmp.Or(pathOf(p.PkgPath), p.Name) + "." + name
				if i > 0 {
					key += "." + part.Name()
				}
				api[key] = describeType(part)
			}
		}
	}
	return api
}

// describeType leaves out what callers cannot depend on: the names of parameters, and all of a type but its name.
func describeType(object types.Object) string {
	if _, isType := object.(*types.TypeName); isType {
		return "type"
	}
	t := object.Type()
	if s, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for v := range tuple.Variables() {
		variables = append(variables, types.NewParam(v.Pos(), v.Pkg(), "", v.Type()))
	}
	return types.NewTuple(variables...)
}

func TestTheDocumentedAPIStillHolds(t *testing.T) {
	current := currentAPI()
	for line := range strings.Lines(string(must.Be(os.ReadFile(promisedAPI)))) {
		name, promised, _ := strings.Cut(strings.TrimSpace(line), " ")
		if now, exists := current[name]; !exists {
			t.Errorf("%s is gone", name)
		} else if now != promised {
			t.Errorf("%s was %s, and is now %s", name, promised, now)
		}
	}
}

func TestWhatIsDocumentedIsPromised(t *testing.T) {
	shown, qualified := map[string]bool{}, regexp.MustCompile(`\b[a-z]\w*\.[A-Z]\w*`)
	for _, pattern := range []string{"README.md", "docs/*.md", "example_test.go", "*/*/example_test.go"} {
		for _, file := range must.Be(filepath.Glob(pattern)) {
			text := string(must.Be(os.ReadFile(file)))
			if file == "docs/development.md" { // which also names what is no API
				_, text, _ = strings.Cut(text, "\n## The Go API\n")
			}
			for _, name := range qualified.FindAllString(text, -1) {
				shown[name] = true
			}
		}
	}
	promised := "\n" + string(must.Be(os.ReadFile(promisedAPI)))
	for name, now := range currentAPI() {
		if shown[filepath.Base(name)] && !strings.Contains(promised, "\n"+name+" ") {
			t.Errorf("add to %s: %s %s", promisedAPI, name, now)
		}
	}
}
