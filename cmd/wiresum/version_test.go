package main

import (
	"runtime/debug"
	"testing"
)

func TestEveryKindOfBuildNamesItsVersion(t *testing.T) {
	const (
		hash     = "0123456789abcdef0123456789abcdef01234567"
		pseudo   = "v0.0.0-20260102030405-0123456789ab"
		unfilled = "$Format"
	)
	for _, c := range []struct{ name, release, commit, archived, stamped, revision, want string }{
		{"make", "v1.2.3", hash, unfilled, "(devel)", "", "v1.2.3, commit 0123456789ab"},
		{"go build in a clone", "", "", unfilled, "v1.2.3+dirty", hash, "v1.2.3+dirty, commit 0123456789ab"},
		{"go install of a commit", "", "", unfilled, pseudo, "", pseudo + ", commit 0123456789ab"},
		{"go install of a tag", "", "", unfilled, "v1.2.3", "", "v1.2.3, commit not recorded"},
		{"a source archive", "", "", hash, "(devel)", "", "v0.0.0-devel, commit 0123456789ab"},
		{"go run", "", "", unfilled, "(devel)", "", "v0.0.0-devel, commit not recorded"},
	} {
		info := &debug.BuildInfo{
			Main:     debug.Module{Version: c.stamped},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}},
		}
		if got := describeBuild(c.release, c.commit, c.archived, info); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}
