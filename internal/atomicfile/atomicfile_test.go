package atomicfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/atomicfile"
)

func TestWriteFollowsALink(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Symlink("models/v1", "current"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"models/v1", "current"} {
		if err := atomicfile.Write(name, []byte(name)); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile("models/v1"); string(text) != "current" {
		t.Errorf("the link's file holds %q (%v)", text, err)
	}
}

func TestWriteNeedsAFileName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"", "new/", "."} {
		if err := atomicfile.Write(name, nil); err == nil || !strings.HasPrefix(err.Error(), "cannot write") {
			t.Errorf("%q: %v", name, err)
		}
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
