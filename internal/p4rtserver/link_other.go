//go:build !linux

package p4rtserver

import (
	"errors"
	"fmt"
)

type link struct{}

func openLink(name string) (*link, error) {
	return nil, fmt.Errorf("only on Linux can %s be a port: %w", name, errors.ErrUnsupported)
}

func (*link) listen(func([]byte)) {}
func (*link) send([]byte)         {}
func (*link) close()              {}
