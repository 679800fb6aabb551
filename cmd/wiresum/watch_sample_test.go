package main

import (
	"os"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

func TestSamplingRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, want := range map[string]string{
		"--sample unknown -o s.pcap":                 "mirror port",
		"--sample unknown":                           "missing [output]",
		"--sample-rate 5":                            "need --sample",
		"--sample unknown -o s.pcap --sample-size 0": "positive",
	} {
		// Each is refused before the first call to the device.
		wantOutput(t, exitBadInput, "watch --device 127.0.0.1:0 "+flags, want)
	}
	if left := must.Be(os.ReadDir(".")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
