package simpleswitch

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// dieWithParent keeps a killed test or command from leaving a switch behind.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// CPUTime returns the processor time that the running switch has used.
func (s *Switch) CPUTime() (time.Duration, error) {
	// The clock id that clock_getcpuclockid(3) returns for a process.
	const schedulerClock = 2
	clock := int32(^s.PID()<<3 | schedulerClock)
	var t unix.Timespec
	err := unix.ClockGettime(clock, &t)
	return time.Duration(t.Nano()), err
}
