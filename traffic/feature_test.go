package traffic_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/traffic"
)

func axis(field traffic.Field, edges ...uint16) traffic.Axis {
	return traffic.Axis{Field: field, Edges: edges}
}

func feature(axes ...traffic.Axis) traffic.Features {
	return traffic.Features{{Name: "test", Axes: axes}}
}

func TestPaperBins(t *testing.T) {
	features := traffic.PaperFeatures()
	for size := range uint16(2000) {
		if got, want := features.AppendEvents(nil, &traffic.Observation{Size: size}), min(int(size)/32, 49); !slices.Equal(got, []int{want}) {
			t.Fatalf("%d bytes raise %v, want %d", size, got, want)
		}
	}
}

func TestEventsFollowTheDeclaration(t *testing.T) {
	features := slices.Concat(
		feature(axis(traffic.Payload, 1, 10), axis(traffic.Direction, 1)),
		feature(axis(traffic.Transport, 1), axis(traffic.Midstream, 1), axis(traffic.Position, 2)),
	)
	if err := features.Validate(); err != nil || features.Inputs() != 6+8 {
		t.Fatalf("%d inputs, error %v", features.Inputs(), err)
	}
	for o, want := range map[traffic.Observation][]int{
		{}: {0, 6},
		{Payload: 9, Direction: 1, Midstream: 1, Position: 1}: {3, 8},
		{Payload: 10, Transport: 1, Position: 2}:              {4, 11},
	} {
		if got := features.AppendEvents(nil, &o); !slices.Equal(got, want) {
			t.Errorf("%+v raises %v, want %v", o, got, want)
		}
	}
}

func TestInvalidFeatures(t *testing.T) {
	sizes := traffic.PaperFeatures()[0].Axes[0]
	for want, features := range map[string]traffic.Features{
		"0 features":            nil,
		"65 features":           slices.Repeat(feature(sizes), 65),
		`1 ("test"): 0 axes`:    feature(),
		"7 axes":                feature(slices.Repeat([]traffic.Axis{sizes}, 7)...),
		`no field "byte_24"`:    feature(axis("byte_24", 1)),
		"how many payloads":     feature(axis(traffic.Byte(0))),
		"size has no edge":      feature(axis(traffic.Size)),
		"and 0 does not":        feature(axis(traffic.Size, 0)),
		"and 5 does not":        feature(axis(traffic.Size, 5, 5)),
		"at most 1, and 2":      feature(axis(traffic.Direction, 2)),
		"more than 16384 cells": feature(sizes, sizes, sizes),
	} {
		if err := features.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
