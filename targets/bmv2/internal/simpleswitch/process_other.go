//go:build !linux

package simpleswitch

import (
	"syscall"
)

func dieWithParent() *syscall.SysProcAttr { return nil }
