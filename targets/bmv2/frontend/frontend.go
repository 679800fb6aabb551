// Package frontend compiles P4_16 programs for the v1model architecture to
// BMv2 JSON and P4Info, either by itself or by running p4c.
package frontend

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/emit"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/lower"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// Kind selects a compiler.
type Kind string

// The compilers. Both give tables, actions and their parts the same names.
const (
	Builtin Kind = "builtin" // needs no outside tool; accepts a subset of P4
	P4C     Kind = "p4c"     // runs p4c-bm2-ss from PATH
)

// Pipeline is what a P4Runtime client needs to configure a switch. The same
// sources give the same bytes, wherever they are kept.
type Pipeline struct {
	JSON     []byte
	P4Info   *p4configv1.P4Info
	Warnings []string
}

// Compile compiles the program at path. A fault in the program is reported as
// an [*Error].
func Compile(ctx context.Context, kind Kind, path string, includeDirs ...string) (*Pipeline, error) {
	switch kind {
	case Builtin:
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return compile(hostFS{}, path, includeDirs)
	case P4C:
		return runP4C(ctx, path, includeDirs)
	default:
		return nil, fmt.Errorf("unknown front end %q: choose %s or %s", kind, Builtin, P4C)
	}
}

// Error is a compiler's objection to a program.
type Error struct {
	File         string
	Line, Column int // from 1; 0 when unknown
	Message      string

	// Unsupported means that the program may be valid P4, but uses something
	// that the built-in front end lacks. Message then names that thing.
	Unsupported bool
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += fmt.Sprintf(":%d", e.Line)
	}
	if e.Column > 0 {
		where += fmt.Sprintf(":%d", e.Column)
	}
	if e.Unsupported {
		return fmt.Sprintf("%s: unsupported: %s; use --frontend p4c", where, e.Message)
	}
	return fmt.Sprintf("%s: %s", where, e.Message)
}

// CompileFS compiles the named program with the built-in front end. It reads
// nothing outside fsys. A fault in the program is reported as an [*Error].
func CompileFS(fsys fs.FS, name string) (*Pipeline, error) { return compile(fsys, name, nil) }

func compile(fsys fs.FS, name string, includeDirs []string) (pipeline *Pipeline, err error) {
	if fault := diag.Catch(func() { pipeline, err = translate(fsys, name, includeDirs) }); fault != nil {
		return nil, &Error{
			File: fault.File, Line: fault.Line, Column: fault.Column, Message: fault.Message,
			Unsupported: fault.Unsupported,
		}
	}
	return pipeline, err
}

func translate(fsys fs.FS, name string, includeDirs []string) (*Pipeline, error) {
	tree, err := syntax.Parse(fsys, name, includeDirs)
	if err != nil {
		return nil, err
	}
	program := lower.Program(tree)
	config, info := emit.Program(program)
	config.Source = path.Base(name)
	text, err := bmjson.Marshal(config)
	if err != nil {
		return nil, err
	}
	if len(text) > bmjson.MaxSize {
		diag.Pos{File: name}.Refuse("a program of more than %d MiB as JSON", bmjson.MaxSize>>20)
	}
	return &Pipeline{JSON: text, P4Info: info, Warnings: program.Warnings}, nil
}

// hostFS is the machine's files under the names that the user knows them by,
// which os.DirFS would not allow: absolute, or beginning with "..".
type hostFS struct{}

func (hostFS) Open(name string) (fs.File, error) { return os.Open(name) }

// Stat spares fs.Stat an Open, which would wait for ever on a named pipe.
func (hostFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }
