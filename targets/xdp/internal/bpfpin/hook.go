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
	// Port marks one of the interfaces between which the program forwards. It
	// takes frames for other hosts, for as long as the program is attached.
	Port bool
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

// checkPorts fails if frames could not cross between the ports, whatever the mode.
func checkPorts(hooks []Hook) (err error) {
	for _, h := range hooks {
		if h.Port {
			err = errors.Join(err, checkPeer(h.Interface))
		}
	}
	return err
}

// attachAll leaves the programs to the drivers if they can do the job, and else to the kernel's generic XDP.
func (s *Site) attachAll(hooks []Hook, programs map[string]*ebpf.Program) error {
	attach := func(mode link.XDPAttachFlags) error {
		for _, h := range hooks {
			if err := s.attach(h, programs[h.Program], mode); err != nil {
				return fmt.Errorf("attaching to %s: %w", h.Interface, err)
			}
		}
		return nil
	}
	err := attach(0) // the driver's, if it has any
	if errors.Is(err, errOccupied) || err == nil && portsAgree(hooks) {
		return err
	}
	for _, h := range hooks {
		if err := s.unlink(h); err != nil {
			return err
		}
	}
	return attach(link.XDPGenericMode)
}

// portsAgree reports whether frames cross. A driver drops, without a word, what
// it redirects to a port whose own driver does not take it.
func portsAgree(hooks []Hook) bool {
	anyNative, allForward := false, true
	for _, h := range hooks {
		if h.Port {
			native, forwards, err := driverMode(h.Interface)
			anyNative, allForward = anyNative || native || err != nil, allForward && forwards
		}
	}
	return allForward || !anyNative
}

var errOccupied = errors.New("it has an XDP program already")

func (s *Site) attach(h Hook, program *ebpf.Program, mode link.XDPAttachFlags) error {
	index, err := Index(h.Interface)
	if err != nil {
		return err
	}
	if h.Port {
		keepTags(h.Interface)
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
	err = newLink(s.linkPath(h), index, h.Egress, program, mode)
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EEXIST) {
		return fmt.Errorf("%w, which `ip link show dev %s` names", errOccupied, h.Interface)
	}
	return err
}

func (s *Site) detach(h Hook) error {
	if _, err := os.Stat(s.promiscuousFact(h)); err == nil {
		if _, err := setPromiscuous(h.Interface, false); err != nil && !errors.Is(err, syscall.ENODEV) {
			return err
		}
	}
	return s.unlink(h)
}

// unlink does not leave it to unpinning, which takes effect some time later.
func (s *Site) unlink(h Hook) error {
	l, err := openLink(s.linkPath(h))
	if errors.Is(err, ErrAbsent) {
		return nil
	} else if err != nil {
		return err
	}
	defer l.Close()
	return l.Detach()
}

func newLink(path string, index int, egress bool, program *ebpf.Program, mode link.XDPAttachFlags) (err error) {
	var l link.Link
	if egress {
		l, err = link.AttachTCX(link.TCXOptions{Interface: index, Program: program, Attach: ebpf.AttachTCXEgress})
	} else {
		l, err = link.AttachXDP(link.XDPOptions{Interface: index, Program: program, Flags: mode})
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
