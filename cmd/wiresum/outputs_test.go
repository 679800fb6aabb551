package main

import (
	"strings"
	"testing"
)

func TestOutputsSpareInputsAndCaptures(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json --target native -o bundle")
	saveFile(t, "labels.csv", "source,source_port,destination,destination_port,protocol,class\n")
	for line, want := range map[string]string{
		"export small.json -o ./small.json":                      "which is an input",
		"features data --labels labels.csv -o labels.csv":        "which is an input",
		"classify bundle -o data/class0/a.pcap data":             "which is a capture",
		"verify bundle --html data/class0/a.pcap data":           "which is a capture",
		"tcp predict small.json --onnx-inputs small.json":        "which is an input",
		"forecast labels.csv --state labels.csv":                 "which is an input",
		"tcp train data --checkpoint new.json -o ./new.json":     "would both write",
		"forecast labels.csv --horizon 5 --curve labels.csv":     "which is an input",
		"tcp predict m.gml --flows labels.csv --save labels.csv": "which is an input",
		"forecast labels.csv --curve new.csv -o new.csv":         "would both write",
		"classify data/class0/a.pcap protocols data":             "is a capture, where a model",
		"features data -o -":                                     "needs a path",
		"compile small.json --target native --output=":           "needs a path",
	} {
		wantOutput(t, 2, line, want)
	}
	wantExit(t, 0, "compile bundle/model.json --target native -o bundle")
	wantExit(t, 0, "classify bundle data -o labels.csv")
	if rows := wantExit(t, 0, "classify bundle data -o -"); rows != textOf(t, "labels.csv") || !strings.HasPrefix(rows, "file,") {
		t.Errorf("standard output and the file differ:\n%s", rows)
	}
}

func TestFeaturesSparesAnEditedDeclaration(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "features data -o f.csv --preset paper")
	wantExit(t, 0, "features data -o f.csv") // over its own
	table := textOf(t, "f.csv")
	edited := strings.Replace(textOf(t, "f.features.json"), `"window": 32`, `"window": 2`, 1)
	saveFile(t, "f.features.json", edited)
	wantOutput(t, 2, "features data -o f.csv", "will not replace f.features.json")
	if textOf(t, "f.csv") != table {
		t.Error("the table changed, though the command failed")
	}
	wantExit(t, 0, "features data -o f.csv --window 2")
	if textOf(t, "f.features.json") != edited {
		t.Error("the declaration changed")
	}
	wantExit(t, 0, "features data -o f.csv --features f.features.json")
	wantOutput(t, 2, "features data -o f.csv", "will not replace f.features.json")
	wantOutput(t, 2, "features data -o g.csv --rest other", "need --labels")
}
