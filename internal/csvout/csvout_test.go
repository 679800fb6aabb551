package csvout

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"mqtt":       "mqtt",
		"a-b=c":      "a-b=c",
		"-":          "-",
		"=1+1":       "'=1+1",
		"+1":         "'+1",
		"-1":         "'-1",
		"@SUM(A1)":   "'@SUM(A1)",
		"\t=1":       "'\t=1",
		`a,"b"`:      `"a,""b"""`,
		"two\nlines": "\"two\nlines\"",
	} {
		var out strings.Builder
		w := New(&out, text, "n", "ok")
		if err := errors.Join(w.Text(text).Int(-7).Bool(true).EndRow(), w.Flush()); err != nil {
			t.Fatal(err)
		}
		if want := want + ",n,ok\n" + want + ",-7,true\n"; out.String() != want {
			t.Errorf("%q gave %q, want %q", text, out.String(), want)
		}
	}
}

func TestFlushReportsAFailedHeader(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	if err := New(closed, strings.Repeat("long", 50_000)).Flush(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
