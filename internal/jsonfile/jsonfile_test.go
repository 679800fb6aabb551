package jsonfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

type weights struct {
	Header
	Name    string
	Limit   *int
	Weights []float64
}

var format = Format[weights]{
	Header:   Header{"weights", 1},
	Validate: func(*weights) error { return nil },
	File:     func(_ Header, w *weights) any { return w },
}

func TestNullIsNoWeight(t *testing.T) {
	for keys, want := range map[string]string{
		`"name": "[null, \", null", "limit": null, "weights": [1]`: "<nil>",
		`"weights": [null]`:            "f:2:13: a list cannot hold null",
		"\"weights\": [1,\n  null, 2]": "f:3:3: a list cannot hold null",
	} {
		text := `{"format": "weights", "version": 1,` + "\n" + keys + "}"
		if _, err := format.Decode("f", []byte(text)); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestLimitsHoldBeforeAnythingIsStored(t *testing.T) {
	type large struct {
		Header
		Few  []int
		Many [][]*struct{ Bytes [1 << 20]byte } `json:"lists"`
	}
	limited := Format[large]{
		Header: format.Header, Longest: map[string]int{"Few": 2},
		Validate: func(*large) error { return nil }, File: func(_ Header, l *large) any { return l },
	}
	for keys, want := range map[string]string{
		`"few": [1, 2], "lists": [[{}], []]`: "<nil>",
		`"f\u0065w": [1, 2, 3]`:              `f:2:20: "Few" has more than the limit of 2 items`,
		`"lists": [` + strings.Repeat("[{}],", 600) + "[]]": "the values up to here would take more than " +
			"the limit of 512 MiB",
	} {
		text := `{"format": "weights", "version": 1,` + "\n" + keys + "}"
		if _, err := limited.Decode("f", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: got %v, want %s", keys, err, want)
		}
	}
}

// FuzzWalker holds that the walk never gives up on a file that would then be decoded.
func FuzzWalker(f *testing.F) {
	f.Add(`{"name": "a\"]", "weights": [1, -2e3, [], {}], "x": {"y": null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		w := walker{data: []byte(text), shapes: map[reflect.Type]*shape{}}
		err := w.value(w.shapeOf(reflect.TypeFor[weights]()), nil, 0)
		if json.Valid(w.data) && (err != nil || w.peek() != 0) {
			t.Errorf("stopped at byte %d: %v", w.offset, err)
		}
	})
}
