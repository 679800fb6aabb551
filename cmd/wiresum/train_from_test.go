package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/internal/testing/must"
)

func TestTrainFromTheBuiltInModel(t *testing.T) {
	data := t.TempDir()
	for _, class := range []string{"unseen/zabbix", "taught/ssh"} {
		captures := os.DirFS("../../trainer/background/captures/" + class)
		must.Do(t, os.CopyFS(filepath.Join(data, filepath.Base(class)), captures))
	}
	t.Chdir(t.TempDir())
	r := trainJSON[trainReport](t, "train", data, "--from", "protocols", "--steps", "300", "-o", "new.json")
	if !slices.Equal(r.Extension.Added, []string{"zabbix"}) || r.ByFlow.Accuracy < 0.95 {
		t.Errorf("added %v, with an accuracy of %.2f", r.Extension.Added, r.ByFlow.Accuracy)
	}
	var all accuracy.Movement
	for _, m := range r.Extension.Old {
		all.Before, all.After = all.Before+m.Before, all.After+m.After
	}
	if all.Before == 0 || all.After < all.Before*99/100 || r.Unseen.Accepted > r.Extension.UnseenBefore.Accepted+5 {
		t.Errorf("old flows: %+v; foreign ones: %+v, and before %+v", all, r.Unseen, r.Extension.UnseenBefore)
	}
	wantOutput(t, exitBadInput, "train "+data+" --from new.json -o newer.json", "none to add")
	wantOutput(t, exitBadInput, "train "+data+" --from new.json -o new.json", "is an input")
	wantOutput(t, exitBadInput, "train "+data+" --from protocols --hidden 8 -o newer.json", "--hidden does not go with")
}
