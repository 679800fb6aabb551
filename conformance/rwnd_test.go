package conformance_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

// policyBundle compiles a policy whose neighbouring states mostly differ.
func policyBundle(t *testing.T, target bundle.Linker) *bundle.Bundle {
	t.Helper()
	p := must.Get(rwnd.New([]uint32{1, 3000, 4 << 10, 9000, 20_000, 128 << 10, 1 << 20, 8 << 20, 32 << 20}))(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, row := range p.Weights {
		for i := range row {
			row[i] = random.NormFloat64()
		}
	}
	return must.Get(bundle.OfPolicy(t.Context(), target, p))(t)
}

func TestWindowFirmwareEqualsItsReferences(t *testing.T) {
	check := func(t *testing.T, target bundle.Linker, on bmv2.Switch) {
		r := must.Get(conformance.VerifyRwnd(t.Context(), policyBundle(t, target), conformance.Options{Switch: on}))(t)
		if r.Err() != nil || r.States != rwnd.Rows || r.Lowered < 1000 || r.FloatAgreement != 1 {
			t.Errorf("got %+v", r)
		}
	}
	t.Run("xdp", func(t *testing.T) {
		xdptest.Require(t)
		check(t, xdp.Target{}, "")
	})
	t.Run("embedded", func(t *testing.T) { check(t, bmv2.Target{}, bmv2.Embedded) })
	t.Run("bmv2 and p4c", func(t *testing.T) {
		must.Tools(t, "simple_switch_grpc", "p4c-bm2-ss")
		check(t, bmv2.Target{Frontend: frontend.P4C}, bmv2.Real)
	})
}

func TestAWrongWindowFailsAgreementWithFloat(t *testing.T) {
	b := policyBundle(t, bmv2.Target{})
	b.Contents[bundle.RwndTable.Name][40][0] += 5000
	r := must.Get(conformance.VerifyRwnd(t.Context(), b, conformance.Options{}))(t)
	if r.Passed || r.Mismatches != 0 || r.FloatAgreement >= 1 || r.FloatAgreement < 0.8 {
		t.Errorf("got %+v", r)
	}
}

func TestWrongWindowFirmwareFailsBothChecks(t *testing.T) {
	b := policyBundle(t, bmv2.Target{})
	b.Files[bmv2.MainFile] = bytes.Replace(b.Files[bmv2.MainFile], []byte("bytes >= 131072"), []byte("bytes > 131072"), 1)
	b, _, err := bmv2.Program{Frontend: frontend.Builtin}.Host(t.Context(), b)
	must.Do(t, err)
	r := must.Get(conformance.VerifyRwnd(t.Context(), b, conformance.Options{}))(t)
	if r.Passed || r.Mismatches == 0 || r.FloatAgreement >= 1 {
		t.Errorf("got %+v", r)
	}
}
