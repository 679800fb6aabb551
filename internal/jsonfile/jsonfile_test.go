package jsonfile

import (
	"fmt"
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
