package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/module"
)

// The Makefile sets these through the linker.
var release, commit string

// archived is the commit of a source archive: git archive fills it in.
const archived = "$Format:%H$"

func version() string {
	info, _ := debug.ReadBuildInfo()
	return describeBuild(release, commit, archived, cmp.Or(info, &debug.BuildInfo{}))
}

// describeBuild names the version and the commit, from whichever source has them.
func describeBuild(release, commit, archived string, info *debug.BuildInfo) string {
	stamped := strings.TrimPrefix(info.Main.Version, "(devel)")
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			commit = cmp.Or(commit, setting.Value)
		}
	}
	if revision, err := module.PseudoVersionRev(stamped); err == nil { // go install, of a commit without a tag
		commit = cmp.Or(commit, revision)
	}
	if !strings.HasPrefix(archived, "$") {
		commit = cmp.Or(commit, archived)
	}
	return fmt.Sprintf("%s, commit %.12s", cmp.Or(release, stamped, "v0.0.0-devel"), cmp.Or(commit, "not recorded"))
}
