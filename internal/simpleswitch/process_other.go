//go:build !linux

package simpleswitch

import (
	"errors"
	"syscall"
	"time"
)

func dieWithParent() *syscall.SysProcAttr { return nil }

// CPUTime is available on Linux only.
func (s *Switch) CPUTime() (time.Duration, error) { return 0, errors.ErrUnsupported }
