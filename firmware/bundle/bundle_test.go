package bundle_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
)

func build(t *testing.T, m *model.Model, options compiler.Options, frame bundle.Frame) *bundle.Bundle {
	t.Helper()
	compiled, err := compiler.Compile(m, options)
	if err != nil {
		t.Fatal(err)
	}
	b, err := bundle.New(t.Context(), withExtra{}, compiled, frame)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func saved(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "bundle")
	if err := build(t, modeltest.Paper(1), compiler.Options{}, bundle.Frame{}).Save(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestSaveReplacesABundleWhole(t *testing.T) {
	dir := saved(t)
	b := build(t, modeltest.Rich(1, 20, 3), compiler.Options{Lowering: compiler.Paper}, bundle.Frame{Slots: 8})
	b = must.Get(b.Linked(t.Context(), native.Target{}))(t)
	if err := b.Save(dir + "/"); err != nil {
		t.Fatal(err)
	}
	if opened, err := bundle.Open(dir); err != nil || !reflect.DeepEqual(opened, b) {
		t.Errorf("the bundle changed on its way through the disk (%v)", err)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "..", "*")); len(left) != 1 {
		t.Errorf("beside the bundle lie %v", left)
	}
	if _, err := os.Stat(filepath.Join(dir, "extra.txt")); err == nil {
		t.Error("a file of the old bundle is still there")
	}
}

func TestSaveSparesTheUsersFiles(t *testing.T) {
	b := build(t, modeltest.Paper(2), compiler.Options{}, bundle.Frame{})
	for _, dir := range []string{saved(t), t.TempDir()} {
		notes := filepath.Join(dir, "notes.txt")
		if err := os.WriteFile(notes, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		wantError(t, b.Save(dir), "will not replace")
		if _, err := os.Stat(notes); err != nil {
			t.Error(err)
		}
	}
}

func TestSaveChecksTheDirectoryThatItReplaces(t *testing.T) {
	b, captures := build(t, modeltest.Paper(2), compiler.Options{}, bundle.Frame{}), saved(t)
	capture := filepath.Join(captures, "monday.pcap")
	if err := os.WriteFile(capture, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, here := range []string{captures, t.TempDir()} {
		t.Chdir(here)
		for _, dir := range []string{"", ".", "missing/..", captures + "/missing/.."} {
			wantError(t, b.Save(dir), "will not replace")
		}
	}
	if _, err := os.Stat(capture); err != nil {
		t.Error(err)
	}
}

func TestSaveFollowsALink(t *testing.T) {
	dir, link := saved(t), filepath.Join(t.TempDir(), "current")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	if err := build(t, modeltest.Paper(2), compiler.Options{}, bundle.Frame{Slots: 8}).Save(link); err != nil {
		t.Fatal(err)
	}
	if b, err := bundle.Open(dir); err != nil || b.Frame.Slots != 8 {
		t.Errorf("the link's directory does not hold the new bundle (%v)", err)
	}
}

func TestOpenNamesTheFault(t *testing.T) {
	for _, test := range []struct{ file, old, replacement, want string }{
		{"extra.txt", "the", "a", "extra.txt changed"},
		{"manifest.json", `"version": 2`, `"version": 99`, "needs a newer wiresum"},
		{"manifest.json", `"extra.txt"`, `"../extra.txt"`, "outside the bundle"},
		{"manifest.json", `65536`, `65535`, "power of two"},
		{"entries.json", `[1]`, `[4]`, "has no class 4"},
		{"program.json", `"window": 32`, `"window": 320`, "its sums need"},
	} {
		dir := saved(t)
		path := filepath.Join(dir, test.file)
		data, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, []byte(strings.Replace(string(data), test.old, test.replacement, 1)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = bundle.Open(dir)
		wantError(t, err, test.want)
	}
	_, err := bundle.Open(t.TempDir())
	wantError(t, err, "not a bundle")
	_, err = bundle.Open(filepath.Join(saved(t), "model.json"))
	wantError(t, err, "this is a file")
}

func TestSignaturesSayWhyABundleDoesNotFit(t *testing.T) {
	signature := func(m *model.Model, options compiler.Options, slots int) bundle.Signature {
		return build(t, m, options, bundle.Frame{Slots: slots}).Signature()
	}
	fused, paper := compiler.Options{}, compiler.Options{Lowering: compiler.Paper}
	running := signature(modeltest.Rich(1, 16, 3), fused, 64)
	for _, test := range []struct {
		running, needed bundle.Signature
		want            string
	}{
		{running, signature(modeltest.Rich(2, 16, 3), fused, 64), ""},
		{running, signature(modeltest.Rich(1, 16, 3), fused, 128), "slots would change from 64 to 128"},
		{running, signature(modeltest.Rich(1, 16, 4), fused, 64), "classes would change from 3 to 4"},
		{
			running, signature(modeltest.Rich(1, 16, 3), compiler.Options{Format: compiler.FormatOf(8)}, 64),
			"bits would change from 16 to 8",
		},
		{
			signature(modeltest.Paper(1), paper, 64), signature(modeltest.Paper(2), paper, 64),
			"the paper lowering has weights in its code",
		},
	} {
		if got := test.running.Differences(test.needed); test.want == "" && got != nil ||
			test.want != "" && !slices.Contains(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

type withExtra struct{ native.Target }

func (withExtra) Link(_ context.Context, b *bundle.Bundle) error {
	b.Files["extra.txt"] = []byte("of the target")
	return nil
}
