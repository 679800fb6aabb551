package main

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic/synth"
)

func TestNamesStayText(t *testing.T) {
	t.Chdir(t.TempDir())
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const folder, file = `="a",'b'<script>]]>&amp;*`, `<script>"c".pcap` // with */ between them
	classes := []string{folder, `*/ "} </style></title><script>d()</script>`, `=SUM(1,"2")`}
	m, capture := modeltest.Rich(1, 16, 3), filepath.Join("data", folder, file)
	for _, name := range []string{"plain.json", "odd.json"} {
		if err := m.Save(name); err != nil {
			t.Fatal(err)
		}
		wantExit(t, 0, "compile "+name+" --bits 3 --target bmv2 -o "+strings.TrimSuffix(name, ".json"))
		m.Classes = classes
	}
	records := modeltest.AsOnWire(synth.Traffic(1, 40, 200))
	if err := atomicfile.Write(capture, modeltest.Pcap(records)); err != nil {
		t.Fatal(err)
	}

	sources, _ := filepath.Glob("odd/*.p4")
	for _, source := range append(sources, "odd/main.p4") {
		if read(source) != read(filepath.Join("plain", filepath.Base(source))) {
			t.Errorf("%s depends on the names of the classes", source)
		}
	}

	rows, err := csv.NewReader(strings.NewReader(wantExit(t, 0, "classify odd data"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	cells := slices.Concat(rows...)
	for _, want := range []string{capture, "'" + classes[0], classes[1], "'" + classes[2]} {
		if !slices.Contains(cells, want) {
			t.Errorf("no cell of the CSV is %s", want)
		}
	}

	// Mismatches bring the names into every part of the reports.
	entries := []byte(read("odd/entries.json"))
	entries[bytes.IndexByte(entries, ',')-1] ^= 1
	if err := atomicfile.Write("odd/entries.json", entries); err != nil {
		t.Fatal(err)
	}
	wantExit(t, 1, "verify odd data --html page.html --junit junit.xml")
	page := read("page.html")
	if strings.Contains(page, "<script") || strings.Count(page, "</style>") != 1 || !strings.Contains(page, "<h1>Failed") {
		t.Errorf("a name became markup, or the page does not say that it failed:\n%s", page)
	}
	for _, name := range append(classes, capture) {
		if !strings.Contains(page, ">"+html.EscapeString(name)+"<") {
			t.Errorf("the page lacks %s", name)
		}
	}
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal([]byte(read("junit.xml")), &junit); err != nil || !strings.Contains(strings.Join(junit.Failures, ""), capture+", packet 1") {
		t.Errorf("JUnit: %v, with the failures %q", err, junit.Failures)
	}
}
