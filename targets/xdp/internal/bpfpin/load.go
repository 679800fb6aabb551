// Package bpfpin loads eBPF objects, attaches them to interfaces and pins
// them, so that they outlive the process. It works on Linux, and says so elsewhere.
package bpfpin

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cilium/ebpf"
)

// acceptsFragments is BPF_F_XDP_HAS_FRAGS, without which a driver refuses a
// program on an interface with jumbo frames. The section of older objects does not imply it.
const acceptsFragments = 1 << 5

// Load loads an ELF object into the kernel. Its XDP programs must take a
// frame's length from bpf_xdp_get_buff_len.
func Load(object []byte) (*ebpf.Collection, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	for _, program := range spec.Programs {
		if program.Type == ebpf.XDP {
			program.Flags |= acceptsFragments
		}
	}
	loaded, err := ebpf.NewCollection(spec)
	if _, verified := errors.AsType[*ebpf.VerifierError](err); errors.Is(err, fs.ErrPermission) && !verified {
		return nil, fmt.Errorf("the kernel refuses bpf(2) although this process has the capabilities; "+
			"they count only in the first user namespace, and a container's seccomp profile must allow the call: %w",
			fs.ErrPermission)
	}
	return loaded, err
}

// missingPrivilege matches fs.ErrPermission.
type missingPrivilege []string

func (m missingPrivilege) Error() string {
	return "eBPF needs privileges that this process lacks: " + strings.Join(m, ", ") +
		"; run it as root, or grant them with setcap"
}

func (missingPrivilege) Unwrap() error { return fs.ErrPermission }

// Objects is the maps and programs of a loaded object. The caller closes what it gets.
type Objects interface {
	Map(name string) (*ebpf.Map, error)
	Program(name string) (*ebpf.Program, error)
}

// Unpinned is an object that lasts until it is closed.
type Unpinned struct{ *ebpf.Collection }

// Map implements Objects.
func (u Unpinned) Map(name string) (*ebpf.Map, error) {
	if u.Maps[name] == nil {
		return nil, fmt.Errorf("the map %s: %w", name, fs.ErrNotExist)
	}
	return u.Maps[name].Clone()
}

// Program implements Objects.
func (u Unpinned) Program(name string) (*ebpf.Program, error) {
	if u.Programs[name] == nil {
		return nil, fmt.Errorf("the program %s: %w", name, fs.ErrNotExist)
	}
	return u.Programs[name].Clone()
}
