package frontend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/proto"
)

const (
	p4cCommand = "p4c-bm2-ss"
	stubName   = "stub.p4"
)

func runP4C(ctx context.Context, path string, includeDirs []string) (*Pipeline, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if strings.ContainsAny(filepath.Base(path), "\"\r\n") {
		return nil, fmt.Errorf("p4c cannot read %q: its name has a quotation mark or a line break", path)
	}
	scratch, err := os.MkdirTemp("", "wiresum-p4c-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	jsonPath, infoPath := filepath.Join(scratch, "out.json"), filepath.Join(scratch, "p4info.bin")

	// p4c pastes file names into a shell command for its preprocessor, so it
	// gets only names of our making: links to the user's directories, and a
	// stub that includes the program.
	args := []string{"--std", "p4-16", "-o", jsonPath, "--p4runtime-files", infoPath}
	dirs := append([]string{filepath.Dir(path)}, includeDirs...)
	var unlink []string
	for i, dir := range dirs {
		link := fmt.Sprintf("wiresum-dir-%d", i)
		if err := linkAbsolute(dir, filepath.Join(scratch, link)); err != nil {
			return nil, err
		}
		args = append(args, "-I", link)
		unlink = append(unlink, link+"/", filepath.Clean(dir)+"/")
	}
	stub := `#include "wiresum-dir-0/` + filepath.Base(path) + "\"\n"
	if err := os.WriteFile(filepath.Join(scratch, stubName), []byte(stub), 0o600); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, p4cCommand, append(args, stubName)...)
	cmd.Dir = scratch
	output, err := cmd.CombinedOutput()
	messages := strings.NewReplacer(unlink...).Replace(string(output))
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("install p4c or use --frontend builtin: %w", err)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, p4cError(path, messages, err)
	}
	pipeline, err := readP4COutput(jsonPath, infoPath, filepath.Base(path))
	if err != nil {
		return nil, fmt.Errorf("reading the output of %s: %w", p4cCommand, err)
	}
	pipeline.Warnings = p4cWarning.FindAllString(messages, -1)
	return pipeline, nil
}

func linkAbsolute(target, link string) error {
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	}
	return os.Symlink(target, link)
}

var (
	p4cWarning  = regexp.MustCompile(`(?m)^.*\bwarning: .*$`)
	p4cPosition = regexp.MustCompile(`(?m)^(.+?)(?:\((\d+)\)|:(\d+):(\d+)): ?(.*error.*)$`)
)

// p4cError places p4c's first error, and keeps all that it printed from there on.
func p4cError(path, messages string, exit error) error {
	match := p4cPosition.FindStringSubmatch(messages)
	if match == nil {
		return &Error{File: path, Message: strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", p4cCommand, exit, messages))}
	}
	line, _ := strconv.Atoi(match[2] + match[3])
	column, _ := strconv.Atoi(match[4])
	_, rest, _ := strings.Cut(messages, match[0])
	return &Error{File: match[1], Line: line, Column: column, Message: strings.TrimSpace(match[5] + rest)}
}

func readP4COutput(jsonPath, infoPath, program string) (*Pipeline, error) {
	text, err := os.ReadFile(jsonPath)
	if err != nil {
		return nil, err
	}
	// Source positions name the directory where p4c is installed.
	var tree map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	dropSourceInfo(tree)
	tree["program"] = program
	pipeline := &Pipeline{P4Info: new(p4configv1.P4Info)}
	if pipeline.JSON, err = json.Marshal(tree); err != nil {
		return nil, err
	}
	info, err := os.ReadFile(infoPath)
	if err != nil {
		return nil, err
	}
	return pipeline, proto.Unmarshal(info, pipeline.P4Info)
}

func dropSourceInfo(node any) {
	switch node := node.(type) {
	case map[string]any:
		delete(node, "source_info")
		for _, child := range node {
			dropSourceInfo(child)
		}
	case []any:
		for _, child := range node {
			dropSourceInfo(child)
		}
	}
}
