//go:build linux

package main

import (
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/examples/iot"
)

// plans returns the jobs of every selected run, by name.
func plans(seed uint64, only string) map[string][]job {
	jobs := map[string][]job{}
	for _, s := range sites {
		for _, r := range s.runs(options{seed: seed, only: regexp.MustCompile(only)}) {
			r.resources = coapResources(s.dice(seed))
			jobs[r.name] = r.plan(r)
		}
	}
	return jobs
}

func TestAPlanDependsOnSeedAndNameAlone(t *testing.T) {
	reseeded := plans(2, "")
	for name, jobs := range plans(1, "") {
		if alone := plans(1, iotCapture(name)); !reflect.DeepEqual(alone[name], jobs) {
			t.Errorf("%s has another plan when it is recorded by itself", name)
		}
		if reflect.DeepEqual(reseeded[name], jobs) {
			t.Errorf("%s ignores the seed", name)
		}
	}
}

func TestEveryRunHasItsCapture(t *testing.T) {
	captures, err := fs.Glob(iot.Captures(), "*/*")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for name := range plans(1, "") {
		want = append(want, name+".pcap.gz")
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, captures); diff != "" {
		t.Errorf("the table (-) and the embedded captures (+) differ:\n%s", diff)
	}
}
