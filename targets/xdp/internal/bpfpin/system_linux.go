package bpfpin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Check names the privileges that the calling thread lacks for loading
// programs, in an error that matches fs.ErrPermission.
func Check() error {
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return err
	}
	has := func(capability int) bool { return sets[capability/32].Effective>>(capability%32)&1 == 1 }
	var missing missingPrivilege
	for _, needed := range []struct {
		name       string
		capability int
	}{{"CAP_BPF", unix.CAP_BPF}, {"CAP_NET_ADMIN", unix.CAP_NET_ADMIN}, {"CAP_PERFMON", unix.CAP_PERFMON}} {
		if !has(needed.capability) && !has(unix.CAP_SYS_ADMIN) {
			missing = append(missing, needed.name)
		}
	}
	if missing != nil {
		return missing
	}
	return nil
}

// checkFileSystem looks at the nearest directory that exists.
func checkFileSystem(dir string) error {
	var info unix.Statfs_t
	err := unix.Statfs(dir, &info)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkFileSystem(parent)
	} else if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if uint32(info.Type) != unix.BPF_FS_MAGIC {
		return fmt.Errorf("%s is not in a BPF file system, which pins need; "+
			"mount one with `mount -t bpf bpf DIRECTORY`", dir)
	}
	return nil
}

func lock(file *os.File) error {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// namespace identifies the calling thread's network namespace.
func namespace() (string, error) {
	var info unix.Stat_t
	err := unix.Stat("/proc/thread-self/ns/net", &info)
	return strconv.FormatUint(info.Ino, 10), err
}

func setPromiscuous(name string, on bool) (changed bool, err error) {
	l, err := netlink.LinkByName(name)
	switch _, gone := errors.AsType[netlink.LinkNotFoundError](err); {
	case gone:
		return false, unix.ENODEV
	case err != nil || on == (l.Attrs().RawFlags&unix.IFF_PROMISC != 0):
		return false, err
	case on:
		return true, netlink.SetPromiscOn(l)
	}
	return true, netlink.SetPromiscOff(l)
}

// Share maps a variable's memory into this process, until release is called.
// Go can then use atomic operations on what programs read.
func Share(variable *ebpf.Map) (memory []byte, release func(), err error) {
	memory, err = unix.Mmap(variable.FD(), 0, int(variable.ValueSize()),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return memory, func() { _ = unix.Munmap(memory) }, err // unmapping a whole mapping cannot fail
}
