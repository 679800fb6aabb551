package frontend_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/stf"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must.Do(t, err)
	return string(text)
}

func needP4C(t testing.TB) {
	if _, err := exec.LookPath("p4c-bm2-ss"); err != nil {
		t.Skip(err)
	}
}

// play runs a packet test on a new switch.
func play(t *testing.T, kind bmv2.Switch, p *frontend.Pipeline, script string) {
	t.Helper()
	sw := switchtest.Start(t, kind, switchtest.Options{CPUPort: stf.CPUPort})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must.Do(t, stf.Run(ctx, sw, p.JSON, p.P4Info, script))
}

// compareP4Info wants all that a client can use to be as p4c has it.
func compareP4Info(t *testing.T, got, p4c *p4configv1.P4Info) {
	t.Helper()
	if diff := gocmp.Diff(usable(p4c), usable(got), protocmp.Transform()); diff != "" {
		t.Errorf("P4Info (-p4c +builtin):\n%s", diff)
	}
}

// usable returns info in a fixed order, without the actions that no table
// lists, and without the enums that nothing in a P4Info can refer to.
func usable(info *p4configv1.P4Info) *p4configv1.P4Info {
	info = proto.CloneOf(info)
	listed := map[uint32]bool{}
	for _, table := range info.Tables {
		for _, key := range table.MatchFields {
			key.Bitwidth = cmp.Or(key.Bitwidth, 32) // p4c forgets the width of an error
		}
		for _, ref := range table.ActionRefs {
			listed[ref.Id] = true
		}
	}
	info.Actions = slices.DeleteFunc(info.Actions, func(a *p4configv1.Action) bool { return !listed[a.Preamble.Id] })
	for _, action := range info.Actions {
		if action.Preamble.Name == "NoAction" {
			action.Preamble.Annotations = nil // p4c's core.p4 silences a warning
		}
	}
	info.TypeInfo = &p4configv1.P4TypeInfo{Structs: info.TypeInfo.GetStructs()}
	sortByName(info.Tables)
	sortByName(info.Actions)
	sortByName(info.Counters)
	sortByName(info.DirectCounters)
	sortByName(info.Registers)
	sortByName(info.Digests)
	sortByName(info.ControllerPacketMetadata)
	return info
}

func sortByName[T interface{ GetPreamble() *p4configv1.Preamble }](objects []T) {
	slices.SortFunc(objects, func(a, b T) int { return cmp.Compare(a.GetPreamble().Name, b.GetPreamble().Name) })
}
