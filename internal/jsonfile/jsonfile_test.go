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

func (*weights) Validate() error { return nil }

func TestNullIsNoWeight(t *testing.T) {
	for keys, want := range map[string]string{
		`"name": "[null, \", null", "limit": null, "weights": [1]`: "<nil>",
		`"weights": [null]`:            "f:2:13: a list cannot hold null",
		"\"weights\": [1,\n  null, 2]": "f:3:3: a list cannot hold null",
	} {
		text := `{"format": "weights", "version": 1,` + "\n" + keys + "}"
		if got := fmt.Sprint(DecodeValid(Header{"weights", 1}, "f", []byte(text), new(weights))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
