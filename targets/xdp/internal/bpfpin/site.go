package bpfpin

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
)

// Errors that a caller acts on.
var (
	ErrAbsent = errors.New("nothing is installed")
	ErrLocked = errors.New("another process holds the lock")
)

// Site is a directory in a BPF file system, which holds one object and the
// links that attach it:
//
//	current/   the maps and programs, named as `bpftool prog loadall` names them
//	next/      the same, while they are being pinned
//	link_*     a link for each Hook
//
// A BPF file system has no plain files, so a fact is an empty directory.
type Site struct {
	root, dir string
	hooks     []Hook
}

const namespaceFact = "attached_in_netns_"

// NewSite returns the site of a name, below root. An object is attached at the hooks whose programs it has.
func NewSite(root, name string, hooks []Hook) *Site {
	return &Site{root, filepath.Join(root, escape(name)), hooks}
}

// A BPF file system reserves names with a dot.
var escape = strings.NewReplacer("%", "%25", ".", "%2e", "/", "%2f").Replace

// Neighbours returns the names of the other sites below the same root that hold anything.
func (s *Site) Neighbours() (names []string) {
	dirs, _ := facts(s.root, "") // without a root, there are none
	for _, dir := range dirs {
		pins, _ := facts(filepath.Join(s.root, dir), "")
		if name, err := url.PathUnescape(dir); err == nil && len(pins) > 0 && dir != filepath.Base(s.dir) {
			names = append(names, name)
		}
	}
	return names
}

func (s *Site) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

func pinName(name string) string { return strings.ReplaceAll(name, ".", "_") }

// Map implements Objects.
func (s *Site) Map(name string) (*ebpf.Map, error) {
	pin := pinName(name)
	if name == ".bss" { // libbpf puts the start of the object's name before it
		pins, _ := facts(s.path("current"), "") // loading reports the same error
		if i := slices.IndexFunc(pins, func(found string) bool { return strings.HasSuffix(found, pin) }); i >= 0 {
			pin = pins[i]
		}
	}
	return ebpf.LoadPinnedMap(s.path("current", pin), nil)
}

// Program implements Objects.
func (s *Site) Program(name string) (*ebpf.Program, error) {
	return ebpf.LoadPinnedProgram(s.path("current", name), nil)
}

// facts returns what follows a prefix in the names of a directory.
func facts(dir, prefix string) (found []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), prefix); ok {
			found = append(found, rest)
		}
	}
	return found, err
}

// Verify fails with ErrAbsent unless an object is pinned and on every hook. An
// object that someone else pinned is theirs to attach.
func (s *Site) Verify() error {
	namespaces, err := facts(s.path("current"), namespaceFact)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrAbsent
	} else if err != nil || len(namespaces) == 0 {
		return err
	}
	hooks := s.hooksOf(s.pinned)
	if len(hooks) == 0 && len(s.hooks) > 0 {
		return ErrAbsent
	}
	for _, hook := range hooks {
		if err := s.verifyHook(hook); err != nil {
			return err
		}
	}
	if here, err := namespace(); err != nil || here == namespaces[0] {
		return err
	}
	return fmt.Errorf("%s belongs to an interface of that name in another network namespace; "+
		"give each namespace a pin directory of its own", s.dir)
}

// hooksOf returns the hooks of the programs that an object has.
func (s *Site) hooksOf(has func(program string) bool) []Hook {
	return slices.DeleteFunc(slices.Clone(s.hooks), func(h Hook) bool { return !has(h.Program) })
}

func (s *Site) pinned(program string) bool {
	_, err := os.Stat(s.path("current", program))
	return err == nil
}

// Lock makes the caller the site's only writer, until it calls release or ends.
func (s *Site) Lock() (release func(), err error) {
	if err := checkFileSystem(s.root); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := lockDirectory(s.dir)
	return func() {
		_ = os.Remove(s.dir) // succeeds only if nothing is installed
		unlock()
	}, err
}

// LockReader is a second lock, for the one reader of the object's ring buffer.
func (s *Site) LockReader() (release func(), err error) { return lockDirectory(s.path("current")) }

func lockDirectory(dir string) (release func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = lock(file); err == nil {
		// The holder before may have removed the directory.
		held, _ := file.Stat()
		if named, _ := os.Stat(dir); os.SameFile(held, named) {
			return func() { file.Close() }, nil
		}
		err = ErrLocked
	}
	return nil, errors.Join(err, file.Close())
}

// Install pins an object and attaches it, in place of any before it, without a
// moment in which a hook has no program. If it is interrupted, Verify reports
// either the old object or ErrAbsent. The caller holds the lock.
func (s *Site) Install(object *ebpf.Collection) error {
	hooks := s.hooksOf(func(program string) bool { return object.Programs[program] != nil })
	if err := checkPorts(hooks); err != nil {
		return err
	}
	if old := s.hooksOf(s.pinned); len(old) > 0 && !slices.Equal(old, hooks) { // firmware of another kind
		if err := s.Remove(); err != nil {
			return err
		}
	}
	if err := s.pin(object); err != nil {
		return errors.Join(err, os.RemoveAll(s.path("next")))
	}
	if err := errors.Join(os.RemoveAll(s.path("current")), os.Rename(s.path("next"), s.path("current"))); err != nil {
		return err
	}
	if err := s.attachAll(hooks, object.Programs); err != nil {
		return errors.Join(err, s.Remove())
	}
	return nil
}

func (s *Site) pin(object *ebpf.Collection) error {
	here, err := namespace()
	if err != nil {
		return err
	}
	err = errors.Join(os.RemoveAll(s.path("next")), os.MkdirAll(s.path("next", namespaceFact+here), 0o700))
	for name, m := range object.Maps {
		err = errors.Join(err, m.Pin(s.path("next", pinName(name))))
	}
	for name, program := range object.Programs {
		err = errors.Join(err, program.Pin(s.path("next", name)))
	}
	return err
}

// Remove detaches and unpins everything, or fails with ErrAbsent. The caller holds the lock.
func (s *Site) Remove() error {
	names, err := facts(s.dir, "")
	if err != nil {
		return err
	} else if len(names) == 0 {
		return ErrAbsent
	}
	for _, hook := range s.hooks {
		if err := s.detach(hook); err != nil {
			return fmt.Errorf("detaching from %s: %w", hook.Interface, err)
		}
	}
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(s.path(name)))
	}
	return err
}
