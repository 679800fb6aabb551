//go:build !linux

package xdpdevice

import (
	"errors"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/model/rwnd"
)

var errNotLinux = errors.New("XDP needs Linux")

func attach(*ebpf.Program, int) (func() error, error) { return nil, errNotLinux }

type linkCounters struct{}

func openLinkCounters() (*linkCounters, error) { return nil, errNotLinux }

func (*linkCounters) close() error { return nil }

func (*linkCounters) read(map[uint32]bool) (map[uint32]rwnd.PortCounters, error) {
	return nil, errNotLinux
}
