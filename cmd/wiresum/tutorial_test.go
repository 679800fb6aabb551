//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

// lesson is a command of the tutorial, with the first line that it is shown to print.
type lesson struct{ command, prints string }

// lessons returns the tutorial's commands by their prompt: "$" for a user, and "#" for root.
func lessons() map[string][]*lesson {
	byPrompt := map[string][]*lesson{}
	for _, block := range fencedBlock.FindAllStringSubmatch(readText(repository+"/docs/tutorial.md"), -1) {
		var last *lesson
		for line := range strings.Lines(block[2]) {
			switch prompt, rest, _ := strings.Cut(line, " "); {
			case prompt == "$" || prompt == "#":
				last = &lesson{command: rest}
				byPrompt[prompt] = append(byPrompt[prompt], last)
			case last.prints == "" && line != "...\n":
				last.prints = line
			}
		}
	}
	return byPrompt
}

var figure = regexp.MustCompile(`\d+(?:[.,]\d+)*`)

// shape leaves out what may differ between two runs: numbers, and the width of columns.
func shape(text string) string {
	return strings.Join(strings.Fields(figure.ReplaceAllString(text, "N")), " ")
}

// follow runs lessons in one shell, and wants each pattern somewhere in all that they print.
func follow(t *testing.T, shell *exec.Cmd, lessons []*lesson, patterns ...string) {
	const separator = "=== next command"
	var script strings.Builder
	for _, l := range lessons {
		fmt.Fprintf(&script, "echo %s\n%s", separator, l.command)
	}
	shell.Args, shell.WaitDelay = append(shell.Args, "-e", "-c", script.String()), time.Second
	output, err := shell.CombinedOutput()
	outputs := strings.Split(string(output), separator)[1:]
	if err != nil {
		t.Fatalf("%v, in %s%s", err, lessons[max(0, len(outputs)-1)].command, output)
	}
	for i, l := range lessons {
		if !strings.Contains(shape(outputs[i]), shape(l.prints)) {
			t.Errorf("%sis shown to print\n%sbut prints%s", l.command, l.prints, outputs[i])
		}
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(output) {
			t.Errorf("want %q in:\n%s", pattern, output)
		}
	}
}

func TestTheTutorial(t *testing.T) {
	clone, all := t.TempDir(), lessons()
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", clone).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	examples := must.Be(filepath.Abs(repository + "/examples"))
	if err := os.Symlink(examples, filepath.Join(clone, "examples")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", clone+":"+os.Getenv("PATH"))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()

	shell := exec.CommandContext(ctx, "bash")
	shell.Dir = clone
	follow(t, shell, all["$"], `:4222, is nats`, `http +count -> dscp 46`)

	t.Run("live", func(t *testing.T) {
		xdptest.Require(t, "unshare", "mount", "ip", "tcpdump", "curl", "python3")
		xdptest.Namespace(t) // skips where none may be made
		// Links, pins and processes all end with these namespaces, however the test does.
		const private = `mount -t bpf bpf /sys/fs/bpf && mount -t tmpfs tmpfs /run && exec bash "$@"`
		shell := exec.CommandContext(ctx, "unshare", "--net", "--pid", "--mount-proc", "--kill-child",
			"sh", "-c", private, "sh")
		shell.Dir = filepath.Join(clone, "out")
		follow(t, shell, all["#"],
			`would mark.*\n(.*\n)*http( +[1-9]\d*){4} `, `http \(settled, dscp 46\)`, `tos 0xb8`,
			`version 2 is live;`, `version 1 is live in place of 2`)
	})
}
