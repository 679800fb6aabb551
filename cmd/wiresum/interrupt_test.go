package main

import (
	"context"
	"os"
	"strings"
	"testing"
)

// runInterrupted runs a command line after Ctrl-C, with a file as standard input.
func runInterrupted(t *testing.T, line string, stdin *os.File) (code int, output string) {
	defer func(own *os.File) { os.Stdin = own }(os.Stdin)
	os.Stdin = stdin
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var text strings.Builder
	return run(ctx, strings.Fields(line), &text, &text), text.String()
}

func TestInterruptEndsALiveCaptureWithItsReport(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json --target native -o bundle")
	for line, want := range map[string]string{
		"flows -":                 "packets  200",
		"classify bundle -":       ",tcp,",
		"features - -o flows.csv": "Wrote",
		"diff bundle bundle -":    "flows change",
		"verify bundle -":         "0 mismatches in 200 packets",
	} {
		capture, err := os.Open("data/class0/a.pcap")
		if err != nil {
			t.Fatal(err)
		}
		if code, output := runInterrupted(t, line, capture); code != 0 || !strings.Contains(output, want) {
			t.Errorf("%s: exit code %d:\n%s", line, code, output)
		}
		capture.Close()
	}
}

func TestInterruptAbandonsALongRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := interruptible(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, nil
	})
	if err == nil {
		t.Error("the interruption was not reported")
	}
	enterWorkspace(t)
	if code, output := runInterrupted(t, "features data -o flows.csv", nil); code != exitBadInput || output != "wiresum: interrupted\n" {
		t.Errorf("exit code %d: %s", code, output)
	}
}

func TestInterruptLeavesTheOldOutput(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json --target native -o bundle")
	if err := os.CopyFS("data/class1", os.DirFS("data/class0")); err != nil {
		t.Fatal(err)
	}
	wantExit(t, 0, "export small.json -o small.onnx")
	for line, file := range map[string]string{
		"compile small.json --target native --bits 8 -o bundle": "bundle/manifest.json",
		"train data --steps 1 -o small.json":                    "small.json",
		"train data --kind forest --trees 1 -o small.json":      "small.json",
		"import small.onnx --threshold 7 -o small.json":         "small.json",
	} {
		old := textOf(t, file)
		code, output := runInterrupted(t, line, nil)
		if code == 0 || !strings.Contains(output, "interrupted") || textOf(t, file) != old {
			t.Errorf("%s: exit code %d: %s", line, code, output)
		}
	}
}
