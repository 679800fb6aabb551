package traffic

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/wiresum/wiresum/internal/unpack"
	"github.com/wiresum/wiresum/traffic/label"
)

// Capture is a capture file that can be opened many times, unless it is a pipe.
type Capture struct {
	Name  string // for messages
	Class string // empty without a label

	fsys fs.FS // nil if Name is a path of the operating system
	path string

	rotation rotation
	// files are its own and those that have continued it, once Each reads it. Reading runs ahead of labelling.
	files    *atomic.Pointer[[]string]
	labels   *labels   // by flow, in place of Class
	progress io.Writer // if set, gets all that is read of the file
}

// Corpus is a list of captures, labelled by the folders that they lie in, by their names, or by ReadLabels.
type Corpus struct {
	Captures []Capture
	Classes  []string // sorted

	// Warn, if set, hears of stray files and of captures that were cut or repaired.
	Warn func(message string)
	// Progress, if set, hears how many bytes of the files Each has read. It hears nothing of pipes.
	Progress func(done, total int)

	name         string
	emptyClasses []string
	labelFile    string
	flat         bool // the classes are the names of the files
}

// Find lists the captures that paths name. A file is taken as it is, and "-"
// is standard input. A directory is searched: its sub-directories are classes,
// or without any the names of its files are. Files that are no captures are passed over with a warning.
func Find(warn func(string), paths ...string) (*Corpus, error) {
	c := &Corpus{Warn: warn, name: strings.Join(paths, ", ")}
	for _, name := range paths {
		if name != "-" {
			info, err := os.Stat(name)
			if err != nil {
				return nil, err
			}
			if info.IsDir() {
				if err := c.search(directory(name), name); err != nil {
					return nil, err
				}
				continue
			}
		}
		c.Captures = append(c.Captures, Capture{Name: name})
	}
	return c, c.finish()
}

// directory is os.DirFS, but takes names that are not UTF-8, and has whole
// paths in its errors.
type directory string

func (d directory) Open(name string) (fs.File, error) { return os.Open(d.path(name)) }

// Stat spares opening the file, which would hang on a named pipe.
func (d directory) Stat(name string) (fs.FileInfo, error) { return os.Stat(d.path(name)) }

func (d directory) path(name string) string {
	return strings.TrimSuffix(string(d), "/") + "/" + name // cleaning would misread ".." after a link
}

// FindFS is Find for one directory in a file system, which name stands for in messages.
func FindFS(warn func(string), fsys fs.FS, name string) (*Corpus, error) {
	c := &Corpus{Warn: warn, name: name}
	if err := c.search(fsys, name); err != nil {
		return nil, err
	}
	return c, c.finish()
}

func (c *Corpus) finish() error {
	if len(c.Captures) == 0 {
		return fmt.Errorf("%s: no captures found", c.name)
	}
	if c.Captures = gatherRotated(c.Captures); len(c.Classes) == 0 {
		c.labelByNames()
	}
	slices.Sort(c.Classes)
	c.Classes = slices.Compact(c.Classes)
	return nil
}

// maxDepth ends a loop of symbolic links.
const maxDepth = 16

func (c *Corpus) search(fsys fs.FS, root string) error {
	var visit func(dir, class string, depth int) error
	visit = func(dir, class string, depth int) error {
		if depth > maxDepth {
			return fmt.Errorf("%s: folders nest more than %d deep", filepath.Join(root, dir), maxDepth)
		}
		entries, err := fs.ReadDir(fsys, dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX" {
				continue
			}
			capture := Capture{Class: class, fsys: fsys, path: path.Join(dir, entry.Name())}
			capture.Name = filepath.Join(root, capture.path)
			info, err := fs.Stat(fsys, capture.path) // follows links, unlike entry
			switch {
			case errors.Is(err, fs.ErrNotExist): // a link to nothing
				err = c.passOver(capture, err)
			case err != nil:
				return err
			case info.Mode().IsRegular():
				err = c.addIfCapture(capture)
			case info.IsDir() && class != "":
				err = visit(capture.path, class, depth+1)
			case info.IsDir() && label.IsUnknown(entry.Name()):
				err = visit(capture.path, entry.Name(), depth+1)
			case info.IsDir():
				before := len(c.Captures)
				if err = visit(capture.path, entry.Name(), depth+1); len(c.Captures) == before {
					c.emptyClasses = append(c.emptyClasses, capture.Name)
				}
				c.Classes = append(c.Classes, entry.Name())
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return visit(".", "", 0)
}

func (c *Corpus) addIfCapture(capture Capture) error {
	r, err := capture.Open()
	switch {
	case errors.Is(err, ErrNotCapture):
		return c.passOver(capture, err)
	case err != nil:
		return err
	}
	c.Captures = append(c.Captures, capture)
	return r.Close()
}

var captureExtension = regexp.MustCompile(`(?i)\.(pcapng|pcap|cap)\.?\d*$`)

// passOver warns of a stray file. One that is named like a capture is a damaged
// capture instead, and keeps its error.
func (c *Corpus) passOver(file Capture, err error) error {
	if captureExtension.MatchString(unpack.TrimExtension(file.Name)) {
		return err
	}
	c.warnf("%s is no capture; ignored", file.Name)
	return nil
}

func (c *Corpus) warnf(format string, args ...any) {
	if c.Warn != nil {
		c.Warn(fmt.Sprintf(format, args...))
	}
}

// Each opens every capture in turn and passes it to read. Rotated files are one capture, under the first one's name.
func (c *Corpus) Each(read func(Capture, *Reader) error) error {
	for rest := c.metered(); len(rest) > 0; {
		capture := rest[0]
		rest, capture.files = rest[1:], new(atomic.Pointer[[]string])
		capture.files.Store(&[]string{capture.Name})
		r, err := capture.Open()
		if err != nil {
			return err
		}
		r.successor = func(ended *captureFile) (*captureFile, error) {
			if len(rest) == 0 || rest[0].Class != capture.Class || !rest[0].rotation.continues(ended) {
				return nil, nil
			}
			next := rest[0]
			rest = rest[1:]
			capture.files.Store(new(append(*capture.files.Load(), next.Name)))
			return next.openFile()
		}
		if err := errors.Join(read(capture, r), r.Close()); err != nil {
			return err
		}
		for _, file := range r.cuts {
			c.warnf("%s is cut in the middle of a packet; using the %d before it", file.name, file.records)
		}
		if files := *capture.files.Load(); len(files) > 1 {
			c.warnf("%s to %s are %d files of one rotated capture", files[0], files[len(files)-1], len(files))
		}
		if repairs := r.repairs.describe(); repairs != "" {
			c.warnf("%s: %s", capture.Name, repairs)
		}
	}
	return nil
}
