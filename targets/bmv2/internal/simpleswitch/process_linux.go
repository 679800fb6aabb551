package simpleswitch

import (
	"syscall"
)

// dieWithParent keeps a killed test or command from leaving a switch behind.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
