package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/wiresum/wiresum/conformance/fit"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
)

func TestCompileFitBuildsTheFormatThatItChose(t *testing.T) {
	enterWorkspace(t)
	const line = "compile small.json -o b --target native --fit data --min-agreement 1 --no-rescale --reserve"
	var r struct {
		Format struct{ Bits int }
		Fit    fit.Result
	}
	if err := json.Unmarshal([]byte(wantExit(t, 0, line+" --json")), &r); err != nil {
		t.Fatal(err)
	}
	b, err := bundle.Open("b")
	if err != nil {
		t.Fatal(err)
	}
	if chosen := r.Fit.Chosen; b.Options.Format != chosen.Format || b.Program.Resources(b.Contents) != chosen.Resources || r.Format.Bits != chosen.Bits || r.Format.Bits >= 16 {
		t.Errorf("chose %+v, and built %+v", chosen, b.Options)
	}
	wantOutput(t, 0, "verify b data --min-agreement 1", "guaranteed the same")
	wantOutput(t, 0, line, "100.00%  chosen")
}

func TestCompileFitFailsWhereBitsCannotHelp(t *testing.T) {
	enterWorkspace(t)
	m := modeltest.Paper(1) // whose one unit that counts has a tanh too weak for a verdict, unlike its sign
	m.Layers = []model.Layer{
		{Activation: model.Tanh, Bias: []float64{0.1}, Weights: make([][]float64, m.Inputs())},
		{Activation: model.Identity, Bias: make([]float64, 3), Weights: [][]float64{{3.5, 0, 0}}},
	}
	for input := range m.Inputs() {
		m.Layers[0].Weights[input] = []float64{0}
	}
	if err := m.Save("weak.json"); err != nil {
		t.Fatal(err)
	}
	const line = "compile weak.json -o b --target native "
	wantOutput(t, 1, line+"--fit data --min-agreement 0.5", "no format agrees")
	wantOutput(t, 1, line+"--fit data --min-agreement 0.5 --json", `"chosen": null`)
	for flags, want := range map[string]string{
		"--fit data":                            "min-agreement",
		"--fit data --min-agreement 99":         "at most 1",
		"--fit data --min-agreement 1 --bits 8": "bits",
		"--fit nowhere --min-agreement 1":       "nowhere",
	} {
		wantOutput(t, 2, line+flags, want)
	}
	if _, err := os.Stat("b"); err == nil {
		t.Error("a bundle was written")
	}
}
