package windows

import (
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/window"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

var must = xdptest.Must

// build compiles a policy whose neighbouring states mostly differ.
func build(t *testing.T, target bundle.Target, kind frontend.Kind) *window.Bundle {
	t.Helper()
	p, err := rwnd.New([]uint32{1, 3000, 4 << 10, 9000, 20_000, 128 << 10, 1 << 20, 8 << 20, 32 << 20})
	must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for _, row := range p.Weights {
		for i := range row {
			row[i] = random.NormFloat64()
		}
	}
	b, err := window.Build(t.Context(), p, target, kind)
	must(t, err)
	return b
}

func needTools(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
}

func TestFirmwareEqualsReference(t *testing.T) {
	check := func(t *testing.T, target bundle.Target, kind frontend.Kind, switchName string) {
		r, err := Verify(t.Context(), build(t, target, kind), switchName)
		must(t, err)
		must(t, r.Err())
		if r.States != rwnd.Rows || r.Lowered < 1000 {
			t.Errorf("only %d states were visited and %d windows lowered", r.States, r.Lowered)
		}
	}
	t.Run("xdp", func(t *testing.T) {
		xdptest.Require(t)
		check(t, bundle.XDP, "", "")
	})
	t.Run("embedded", func(t *testing.T) { check(t, bundle.BMv2, frontend.Builtin, "embedded") })
	t.Run("bmv2 and p4c", func(t *testing.T) {
		needTools(t, "simple_switch_grpc", "p4c-bm2-ss")
		check(t, bundle.BMv2, frontend.P4C, "bmv2")
	})
}

func TestWrongFirmwareAndWrongTableFail(t *testing.T) {
	b := build(t, bundle.BMv2, frontend.Builtin)
	var device bench
	defer device.close()
	must(t, device.open(t.Context(), b, ""))
	exchange := device.exchange
	device.exchange = func(frames [][]byte) ([][]byte, error) {
		_, err := exchange(frames)
		return frames, err // as if nothing were lowered
	}
	b.Table[0]++
	r, err := device.play(t.Context(), b, tour(b.Table)[:8])
	must(t, err)
	if r.Mismatches == 0 || r.Mismatches != r.Lowered || r.FloatAgreement >= 1 || r.Err() == nil {
		t.Errorf("got %+v", r)
	}
}
