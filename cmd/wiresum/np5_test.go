package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"testing"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
)

func TestNP5Tools(t *testing.T) {
	enterWorkspace(t)
	wantExit(t, 0, "compile small.json --target np5 -o b")
	wantOutput(t, 0, "verify b data", "model of the NP-5")
	wantOutput(t, 0, "np5 cycles b data", "estimated rate")
	for name, source := range map[string]string{"again.np5": wantExit(t, 0, "np5 disassemble b"), "bad.np5": ".stage parse\nmul r3, r3, 2\n"} {
		if err := atomicfile.Write(name, []byte(source)); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile("b/main.img")
	for _, source := range []string{"b", "again.np5"} {
		wantExit(t, 0, "np5 assemble -o out.img "+source)
		if got, err := os.ReadFile("out.img"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s assembles to another image (%v)", source, err)
		}
	}
	wantOutput(t, 2, "np5 assemble bad.np5 -o out.img", "bad.np5:2: ")
	wantOutput(t, 2, "np5 disassemble small.json", "not an NP-5 image")
	wantExit(t, 0, "compile small.json --target native -o native")
	wantOutput(t, 2, "np5 cycles native data", "--target np5")
}

func TestNP5ServeIsADevice(t *testing.T) {
	enterWorkspace(t)
	ctx, stop := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exit <- run(ctx, []string{"np5", "serve", "--listen", "127.0.0.1:0", "--json"}, stdout, t.Output())
	}()
	defer func() {
		if stop(); <-exit != 0 {
			t.Error("serve failed")
		}
	}()
	var listening struct{ P4Runtime string }
	if err := json.NewDecoder(output).Decode(&listening); err != nil {
		t.Fatal(err)
	}
	if err := modeltest.Rich(2, 16, 3).Save("next.json"); err != nil {
		t.Fatal(err)
	}
	wantExit(t, 0, "compile small.json --target np5 -o first")
	wantExit(t, 0, "compile next.json --like first -o second")
	device := " --device " + listening.P4Runtime
	for _, step := range []struct{ line, version string }{{"deploy first", "1"}, {"update second", "2"}, {"rollback", "1"}} {
		wantExit(t, 0, step.line+device)
		wantOutput(t, 0, "status --json"+device, `"version": `+step.version)
	}
	wantOutput(t, 0, "verify first data"+device, "PASS")
}
