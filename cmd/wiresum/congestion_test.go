package main

import (
	"os"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/conformance/rwndlab"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func TestCongestionLab(t *testing.T) {
	deep := textOf(t, "../../examples/congestion/deep.json")
	t.Chdir(t.TempDir())
	saveFile(t, "sizes.txt", "10000 0\n100000 0.9\n3000000 1\n")
	line := strings.Fields("congestion lab --sizes sizes.txt --runs 2 --arms tables,loop -o runs")
	r := trainJSON[rwndlab.Report](t, line...)
	if len(r.Arms) != 3 || r.SmallRatio <= 0 || r.SmallRatio > 0.7 {
		t.Errorf("got %+v", r)
	}
	if again := trainJSON[rwndlab.Report](t, line...); again.SmallRatio != r.SmallRatio {
		t.Errorf("the kept runs give %g, not %g", again.SmallRatio, r.SmallRatio)
	}
	trainExpect(t, textOf(t, "runs/small.svg"), "tables", "Flows under 1 MB")

	saveFile(t, "bad.txt", "1 0\nmany 1\n")
	wantOutput(t, exitBadInput, "congestion lab --sizes bad.txt", "bad.txt:2")
	saveFile(t, "three.json", strings.Replace(deep, "[2, 1]", "[2, 1, 5]", 1))
	wantOutput(t, exitBadInput, "congestion lab three.json", "[2 1 5] is not")
	wantOutput(t, exitBadInput, "congestion lab --arms bbr", `no arm "bbr"`)
	wantOutput(t, exitBadInput, "congestion train --windows 8K,4K -o p.json", "must rise")
	wantOutput(t, exitBadInput, "congestion train --reward speed -o p.json", `no reward "speed"`)
}

// enterPolicies compiles the embedded policy to first, and a new one to second.
func enterPolicies(t *testing.T, target string) {
	t.Chdir(t.TempDir())
	saveFile(t, "sizes.txt", "0 0\n200000 1\n")
	wantOutput(t, 0, "congestion train --reward paper --episodes 2 --sizes sizes.txt -o p.json", "Wrote p.json")
	wantExit(t, 0, "compile congestion -o first --target "+target)
	wantExit(t, 0, "compile p.json -o second --target "+target)
}

func rollOutPolicies(t *testing.T, device, port string) {
	wantOutput(t, exitBadInput, "update first"+device, "runs no program")
	wantOutput(t, exitBadInput, "deploy first"+device, "--port")
	wantOutput(t, exitBadInput, "deploy first --port nowhere=5"+device, `the port "nowhere"`)
	wantOutput(t, 0, "deploy first"+device+port, "version 1 is live")
	wantOutput(t, 0, "status first"+device, "none")
	wantOutput(t, exitFailedCheck, "status second"+device, "drift on")
	wantOutput(t, 0, "update second --dry-run"+device, "go from version 1 to 2")
	wantOutput(t, exitBadInput, "update second --soak 1s"+device, "--soak does not apply to a window policy")
	wantOutput(t, exitBadInput, "update second --rtt 5ms"+device, "name them too")
	wantOutput(t, 0, "update second"+device, "version 2 is live")
	wantOutput(t, 0, "update second"+device, "unchanged")
	wantOutput(t, 0, "rollback"+device, "version 1 is live in place of 2")
	wantOutput(t, 0, "update first --rtt 5ms"+device+port, "the config changed 1")
	wantOutput(t, 0, "status"+device, "50 Mbit/s, with 4 times the policy's windows")
	wantExit(t, 0, "congestion run --duration 100ms --interval 10ms --record run.csv --learn learnt.json"+device+port)
	wantOutput(t, exitBadInput, "congestion run --lease 1ms --record run.csv --learn unlearnt.json"+device+port, "the lease")
	trainExpect(t, textOf(t, "run.csv"), "tx_dropped")
	wantExit(t, exitBadInput, "export unlearnt.json -o unlearnt.onnx")
	wantExit(t, 0, "export learnt.json -o learnt.onnx")
}

func TestStoredPolicyBundlesStillVerify(t *testing.T) {
	wantOutput(t, 0, "verify testdata/policies/v1-bmv2", "135 of 135")
	wantOutput(t, 0, "verify testdata/policies/v2-bmv2", "135 of 135")
	wantOutput(t, exitBadInput, "classify testdata/policies/v1-bmv2 testdata", "classifies no packets")
	xdptest.Require(t)
	wantOutput(t, 0, "verify testdata/policies/v1-xdp", "135 of 135")
}

func TestPolicyOnASwitch(t *testing.T) {
	enterPolicies(t, "bmv2")
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) { rollOutPolicies(t, " --device "+sw.Addr(), " --port 1=50") })
	must.Do(t, os.WriteFile("second/entries.json", []byte("[]"), 0o600))
	wantOutput(t, exitFailedCheck, "verify second", "entries.json changed")
}
