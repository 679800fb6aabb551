package model_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/model"
)

func TestDeclarationVersion1(t *testing.T) {
	want, err := model.LoadDeclaration("testdata/declaration-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, input := range want.Inputs() {
		names = append(names, input.Name)
	}
	if !slices.Equal(names, []string{"size_0_0", "size_0_1", "size_100_0", "size_100_1"}) || want.Window != 8 || len(want.Classes) != 2 {
		t.Errorf("%+v has the inputs %v", want, names)
	}
	path := filepath.Join(t.TempDir(), "again.json")
	if err := want.Save(path); err != nil {
		t.Fatal(err)
	}
	got, err := model.LoadDeclaration(path)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
