package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
)

const onnxFixtures = "../../model/onnx/testdata/"

func textOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func fileWith(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestImportVerifyAndExport(t *testing.T) {
	dir := t.TempDir()
	first, second, exported, firmware, page := dir+"/first.json", dir+"/second.json", dir+"/m.onnx", dir+"/bundle", dir+"/page.html"
	outline := trainJSON[modelReport](t, "import", onnxFixtures+"torch-dynamo-relu.onnx", "--features", onnxFixtures+"flows.features.json", "--threshold", "0.5", "-o", first)
	if !slices.Equal(outline.Hidden, []hiddenLayer{{6, model.ReLU}, {6, model.ReLU}}) || strings.Join(outline.Classes, " ") != "amqp coap mqtt other" {
		t.Errorf("imported %+v", outline)
	}
	trainRun(t, 0, "export", first, "-o", exported)
	if _, log := trainRun(t, 0, "import", exported, "-o", second); log != "" || textOf(t, first) != textOf(t, second) {
		t.Errorf("the export did not come back as it was: %s", log)
	}

	if renamed := trainJSON[modelReport](t, "import", exported, "--classes", "a, b, c, d", "-o", second); !slices.Equal(renamed.Classes, []string{"a", "b", "c", "d"}) {
		t.Errorf("the classes are %q", renamed.Classes)
	}
	wantOutput(t, exitBadInput, "compile "+exported+" --target native -o "+firmware, "`wiresum import`")
	wantOutput(t, exitBadInput, "eval "+dir+" "+dir, "this is a directory")

	trainRun(t, 0, "compile", first, "--target", "native", "-o", firmware)
	r := trainJSON[conformance.Report](t, "verify", firmware, onnxFixtures+"flows.csv", "--min-agreement", "0.95")
	if r.TargetRan() || r.Flows != 48 || r.Accuracy.MacroF1 < 0.5 {
		t.Errorf("%s ran on %d flows, with %+v", r.Engine, r.Flows, r.Accuracy)
	}
	out, _ := trainRun(t, 0, "verify", firmware, onnxFixtures+"flows.csv", "--html", page)
	trainExpect(t, out, "no target ran")
	trainExpect(t, textOf(t, page), "No target ran")
	trainRun(t, exitFailedCheck, "verify", firmware, onnxFixtures+"flows.csv", "--min-macro-f1", "0.999")
	trainRun(t, exitBadInput, "verify", firmware, onnxFixtures+"flows.csv", "--switch", "bmv2")
	trainRun(t, exitBadInput, "verify", firmware, onnxFixtures+"sizes.csv")

	_, log := trainRun(t, exitBadInput, "import", onnxFixtures+"unsupported.onnx", "-o", second)
	trainExpect(t, log, "Elu")
}

func TestTablesTrainAndScore(t *testing.T) {
	hostile := []string{`"a", b`, "<script>", "=1+1"}
	captures := trainData(t, trainClass{hostile[0], 20, 2, 8}, trainClass{hostile[1], 300, 2, 8}, trainClass{hostile[2], 900, 2, 8})
	dir := t.TempDir()
	table, trained := dir+"/flows.csv", dir+"/model.json"
	if r := trainJSON[featuresReport](t, "features", captures, "-o", table); r.Rows != 48 || !slices.Equal(r.Classes, hostile) {
		t.Errorf("wrote %+v", r)
	}
	trainExpect(t, textOf(t, table), `,"""a"", b"`+"\n", ",'=1+1\n")
	header, rows, _ := strings.Cut(textOf(t, table), "\n")
	fromSpreadsheet := "\ufeffFlows of May\r\n\r\n" + strings.ToUpper(strings.ReplaceAll(header, ",", " ; ")) + "\r\n" +
		strings.NewReplacer(", b", ", b", ",", ",0;", "\n", "\r\n").Replace(rows) // but for the comma in a name

	for _, kind := range [][]string{{"--steps", "60"}, {"--kind", "forest", "--trees", "4"}} {
		if r := trainJSON[trainReport](t, append([]string{"train", table, "-o", trained}, kind...)...); *r.MacroF1 < 0.9 || !slices.Equal(r.Classes, hostile) {
			t.Errorf("%v: macro-F1 %g on %q", kind, *r.MacroF1, r.Classes)
		}
		want := trainJSON[accuracy.Report](t, "eval", trained, captures)
		for _, path := range []string{table, fileWith(t, "other.csv", fromSpreadsheet)} {
			if diff := cmp.Diff(want.Classes, trainJSON[accuracy.Report](t, "eval", trained, path).Classes); diff != "" {
				t.Errorf("%v: %s scores otherwise than its captures:\n%s", kind, path, diff)
			}
		}
	}
	trainRun(t, 0, "features", captures, "--window", "4", "-o", table)
	_, log := trainRun(t, exitBadInput, "eval", trained, table)
	trainExpect(t, log, "covers 4 packets")
}

func TestLabelsReplaceFolders(t *testing.T) {
	captures, dir := trainData(t, trainClass{"mixed", 100, 1, 40}), t.TempDir()
	trainRun(t, 0, "features", captures, "--keys", "-o", dir+"/keys.csv")
	labels := fileWith(t, "labels.csv", strings.Replace(textOf(t, dir+"/keys.csv"), ",mixed\n", ",small\n", 20))
	capture, trained, firmware := captures+"/mixed/0.pcap", dir+"/model.json", dir+"/bundle"

	if r := trainJSON[trainReport](t, "train", capture, "--labels", labels, "--kind", "forest", "--trees", "4", "-o", trained); !slices.Equal(r.Classes, []string{"mixed", "small"}) {
		t.Fatalf("trained on %q", r.Classes)
	}
	trainRun(t, 0, "compile", trained, "--target", "native", "-o", firmware)
	scores := trainJSON[accuracy.Report](t, "eval", trained, capture, "--labels", labels)
	verified := trainJSON[conformance.Report](t, "verify", firmware, capture, "--labels", labels)
	if scores.Flows != 40 || scores.MacroF1 < 0.8 || *verified.Accuracy != scores.Score {
		t.Errorf("eval gives %+v, and verify %+v", scores.Score, verified.Accuracy)
	}
}
