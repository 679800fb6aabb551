// Package atomicfile writes outputs so that a failure leaves the old ones whole.
package atomicfile

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces the file at path with data.
func Write(path string, data []byte) error {
	return Stream(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream replaces the file at path with what fill writes, unless fill fails.
func Stream(path string, fill func(io.Writer) error) error {
	// Renaming over /dev/stdout or a pipe would remove it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	if _, name := filepath.Split(path); name == "" {
		return fmt.Errorf("cannot write %q: it names no file", path)
	}
	path = Follow(path)
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer pending.Cleanup() //nolint:errcheck // does nothing after a success, and the failure is what matters
	buffered := bufio.NewWriter(pending)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// CreateLog replaces the file at path with an empty one, for output that has no
// end to wait for.
func CreateLog(path string) (*os.File, error) {
	if err := Write(path, nil); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}

// Follow returns what path leads to, if that exists. A rename onto a link
// would replace the link, and leave the old contents where it pointed.
func Follow(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
