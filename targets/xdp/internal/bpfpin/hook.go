package bpfpin

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// Hook is where a program is attached.
type Hook struct {
	Interface, Program string
	// Egress is TC's egress hook, in place of XDP.
	Egress bool
	// Promiscuous has the interface take frames for other hosts, for as long as
	// the program is attached.
	Promiscuous bool
}

// Index returns the number of an Ethernet interface in the caller's network namespace.
func Index(name string) (int, error) {
	found, err := net.InterfaceByName(name)
	if err != nil {
		return 0, fmt.Errorf("there is no interface %q in this network namespace", name)
	}
	if len(found.HardwareAddr) != 6 {
		return 0, fmt.Errorf("%s is no Ethernet interface", name)
	}
	return found.Index, nil
}

func (s *Site) linkPath(h Hook) string {
	if h.Egress {
		return s.path("link_egress_" + escape(h.Interface))
	}
	return s.path("link_xdp_" + escape(h.Interface))
}

func (s *Site) promiscuousFact(h Hook) string {
	return s.path("made_promiscuous_" + escape(h.Interface))
}

// pinnedLink is a link whose interface still exists.
type pinnedLink struct {
	link.Link
	program ebpf.ProgramID
}

func (s *Site) verifyHook(h Hook) error {
	l, err := openLink(s.linkPath(h))
	if err != nil {
		return err
	}
	defer l.Close()
	program, err := s.Program(h.Program)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrAbsent
	} else if err != nil {
		return err
	}
	defer program.Close()
	info, err := program.Info()
	if err != nil {
		return err
	}
	if id, _ := info.ID(); id != l.program {
		return ErrAbsent
	}
	return nil
}

func (s *Site) attach(h Hook, program *ebpf.Program) error {
	index, err := Index(h.Interface)
	if err != nil {
		return err
	}
	if h.Promiscuous {
		if changed, err := setPromiscuous(h.Interface, true); err != nil {
			return err
		} else if changed {
			if err := os.MkdirAll(s.promiscuousFact(h), 0o700); err != nil {
				return err
			}
		}
	}
	if l, err := openLink(s.linkPath(h)); err == nil {
		defer l.Close()
		return l.Update(program)
	} else if !errors.Is(err, ErrAbsent) {
		return err
	}
	if err := os.RemoveAll(s.linkPath(h)); err != nil {
		return err
	}
	err = newLink(s.linkPath(h), index, h.Egress, program)
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EEXIST) {
		return fmt.Errorf("it has an XDP program already, which `ip link show dev %s` names", h.Interface)
	}
	return err
}

// detach does not leave it to unpinning, which takes effect some time later.
func (s *Site) detach(h Hook) error {
	if _, err := os.Stat(s.promiscuousFact(h)); err == nil {
		if _, err := setPromiscuous(h.Interface, false); err != nil && !errors.Is(err, syscall.ENODEV) {
			return err
		}
	}
	l, err := openLink(s.linkPath(h))
	if errors.Is(err, ErrAbsent) {
		return nil
	} else if err != nil {
		return err
	}
	defer l.Close()
	return l.Detach()
}

func newLink(path string, index int, egress bool, program *ebpf.Program) (err error) {
	var l link.Link
	if egress {
		l, err = link.AttachTCX(link.TCXOptions{Interface: index, Program: program, Attach: ebpf.AttachTCXEgress})
	} else {
		l, err = link.AttachXDP(link.XDPOptions{Interface: index, Program: program})
	}
	if err != nil {
		return err
	}
	defer l.Close()
	return l.Pin(path)
}

// openLink fails with ErrAbsent if there is no link, or its interface is gone.
func openLink(path string) (*pinnedLink, error) {
	l, err := link.LoadPinnedLink(path, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrAbsent
	} else if err != nil {
		return nil, err
	}
	info, err := l.Info()
	if err == nil {
		if xdp, tcx := info.XDP(), info.TCX(); xdp != nil && xdp.Ifindex != 0 || tcx != nil && tcx.Ifindex != 0 {
			return &pinnedLink{l, info.Program}, nil
		}
		err = ErrAbsent
	}
	return nil, errors.Join(err, l.Close())
}
