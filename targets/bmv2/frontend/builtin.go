package frontend

import (
	"io/fs"
	"os"
	"path"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/emit"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/lower"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// CompileFS compiles the named program with the built-in front end. It reads
// nothing outside fsys. A fault in the program is reported as an [*Error].
func CompileFS(fsys fs.FS, name string) (*Pipeline, error) { return compile(fsys, name, nil) }

func compile(fsys fs.FS, name string, includeDirs []string) (pipeline *Pipeline, err error) {
	if fault := diag.Catch(func() { pipeline, err = translate(fsys, name, includeDirs) }); fault != nil {
		return nil, &Error{File: fault.File, Line: fault.Line, Column: fault.Column, Message: fault.Message, Unsupported: fault.Unsupported}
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

func (hostFS) Open(name string) (fs.File, error)     { return os.Open(name) }
// Stat spares fs.Stat an Open, which would wait for ever on a named pipe.
func (hostFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }
