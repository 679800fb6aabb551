//go:build !linux

package xdpdevice

import (
	"errors"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
)

var errNotLinux = errors.New("XDP needs Linux")

type linkCounters struct{}

func openLinkCounters() (*linkCounters, error) { return nil, errNotLinux }

func (*linkCounters) close() {}

func (*linkCounters) read(map[uint32]bool) (map[uint32]rwnd.PortCounters, error) {
	return nil, errNotLinux
}

func sinceBoot() time.Duration { return 0 }

func awaitPrograms() {}
