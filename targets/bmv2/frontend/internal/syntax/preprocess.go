package syntax

import (
	"embed"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
)

//go:embed include
var builtinFiles embed.FS

// otherArchitectures are the includes that come with p4c, but not with us.
var otherArchitectures = []string{"psa.p4", "pna.p4", "ebpf_model.p4", "ubpf_model.p4", "xdp_model.p4"}

// IsBuiltin reports whether pos lies in our own core.p4 or v1model.p4.
func IsBuiltin(pos diag.Pos) bool { return pos.File == "<core.p4>" || pos.File == "<v1model.p4>" }

// preprocessor does what P4 programs ask of cpp, on tokens rather than text.
type preprocessor struct {
	files       fs.FS
	includeDirs []string
	macros      map[string]*macro
	out         []token

	bytes, includes, work int // counted against the limits
}

// conditional is an #if that has not ended yet.
type conditional struct {
	pos     diag.Pos
	active  bool // its lines are being kept
	settled bool // no later branch may be taken
	inElse  bool
}

// source is the state of one file while it is read.
type source struct {
	name       string
	depth      int
	conditions []conditional
	pending    []token // since the last directive: a macro's arguments may span lines
}

func (s *source) active() bool {
	return len(s.conditions) == 0 || s.conditions[len(s.conditions)-1].active
}

func (p *preprocessor) file(name, text string, depth int) {
	s := &source{name: name, depth: depth}
	flush := func() {
		p.out = p.expand(p.out, s.pending, 0)
		s.pending = nil
	}
	lines(name, text, func(line []token) {
		switch {
		case line[0].kind == grammar.P4LexerHASH:
			flush()
			p.directive(s, line)
		case s.active():
			s.pending = append(s.pending, line...)
		}
	})
	flush()
	if len(s.conditions) > 0 {
		s.conditions[0].pos.Fail("this conditional has no #endif")
	}
}

func (p *preprocessor) directive(s *source, line []token) {
	if len(line) == 1 {
		return
	}
	pos, name, args := line[0].pos, line[1].text, line[2:]
	switch name {
	case "if", "ifdef", "ifndef":
		holds := s.active() && p.holds(pos, name, args)
		s.conditions = append(s.conditions, conditional{pos: pos, active: holds, settled: holds || !s.active()})
	case "elif", "else", "endif":
		p.branch(s, pos, name, args)
	default:
		if s.active() {
			p.command(s, pos, name, args)
		}
	}
}

func (p *preprocessor) branch(s *source, pos diag.Pos, name string, args []token) {
	if len(s.conditions) == 0 {
		pos.Fail("#%s without #if", name)
	}
	c := &s.conditions[len(s.conditions)-1]
	switch {
	case name == "endif":
		s.conditions = s.conditions[:len(s.conditions)-1]
	case c.inElse:
		pos.Fail("#%s after #else", name)
	default:
		c.inElse = name == "else"
		c.active = !c.settled && (c.inElse || p.holds(pos, "if", args))
		c.settled = c.settled || c.active
	}
}

func (p *preprocessor) command(s *source, pos diag.Pos, name string, args []token) {
	switch name {
	case "include":
		p.include(s, pos, spell(args))
	case "define":
		p.macros[macroName(pos, args)] = newMacro(args)
	case "undef":
		delete(p.macros, macroName(pos, args))
	case "error":
		pos.Fail("#error %s", spell(args))
	default:
		pos.Refuse("the directive #%.40s", name)
	}
}

func (p *preprocessor) include(from *source, pos diag.Pos, target string) {
	quoted := len(target) > 2 && target[0] == '"' && strings.HasSuffix(target, `"`)
	angled := len(target) > 2 && target[0] == '<' && strings.HasSuffix(target, ">")
	if !quoted && !angled {
		pos.Refuse(`an #include that is not of "file" or <file>`)
	}
	if from.depth >= maxIncludeDepth {
		pos.Refuse("includes nested more than %d deep", maxIncludeDepth)
	}
	if p.includes++; p.includes > maxIncludes {
		pos.Refuse("more than %d includes", maxIncludes)
	}
	name, text := p.find(pos, target[1:len(target)-1], quoted)
	p.file(name, text, from.depth+1)
}

// find looks beside the including file if the name was quoted, then among the
// built-in files, then in the include directories.
func (p *preprocessor) find(pos diag.Pos, name string, quoted bool) (file, text string) {
	if quoted {
		if file, text, ok := p.search(pos, name, path.Dir(pos.File)); ok {
			return file, text
		}
	}
	if text, err := builtinFiles.ReadFile("include/" + name); err == nil {
		return "<" + name + ">", string(text)
	}
	file, text, ok := p.search(pos, name, p.includeDirs...)
	if !ok && slices.Contains(otherArchitectures, path.Base(name)) {
		pos.Refuse("the architecture of %s", name)
	}
	if !ok {
		pos.Fail("cannot find the included file %q", name)
	}
	return file, text
}

func (p *preprocessor) search(pos diag.Pos, name string, dirs ...string) (file, text string, ok bool) {
	for _, dir := range dirs {
		file = name
		if !path.IsAbs(name) {
			file = path.Join(dir, name)
		}
		text, err := p.read(pos, file)
		if err == nil {
			return file, text, true
		}
		if !errors.Is(err, fs.ErrNotExist) {
			pos.Fail("%v", err)
		}
	}
	return "", "", false
}

func (p *preprocessor) read(pos diag.Pos, name string) (string, error) {
	info, err := fs.Stat(p.files, name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", &fs.PathError{Op: "read", Path: name, Err: errors.New("not a regular file")}
	}
	if info.Size() > int64(maxBytes-p.bytes) {
		pos.Refuse("more than %d MiB of source", maxBytes>>20)
	}
	text, err := fs.ReadFile(p.files, name)
	p.bytes += len(text)
	return string(text), err
}
