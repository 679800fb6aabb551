//go:build !linux

package bpfpin

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/cilium/ebpf"
)

var errNotLinux = fmt.Errorf("XDP programs run in a Linux kernel, and this is %s, which can only compile them: %w",
	runtime.GOOS, errors.ErrUnsupported)

// Check says that this is not Linux.
func Check() error { return errNotLinux }

// Share says that this is not Linux.
func Share(*ebpf.Map) (memory []byte, release func(), err error) { return nil, nil, errNotLinux }

func checkFileSystem(string) error              { return errNotLinux }
func lock(*os.File) error                       { return errNotLinux }
func namespace() (string, error)                { return "", errNotLinux }
func setPromiscuous(string, bool) (bool, error) { return false, errNotLinux }
func driverMode(string) (bool, bool, error)     { return false, false, errNotLinux }
func keepTags(string)                           {}
func checkPeer(string) error                    { return errNotLinux }
