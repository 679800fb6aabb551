package xdpdevice

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfpin"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// The maps that hold the variables.
const (
	controlMap = ".data." + xdpabi.ControlVariable
	aboutMap   = ".data." + xdpabi.AboutVariable
	banksMap   = ".bss"
)

// firmware is what is installed, opened for one call. Nothing is kept from
// call to call, since another process may replace it.
type firmware struct {
	objects  bpfpin.Objects
	about    *xdpabi.About
	control  control
	releases []func()
}

// with runs work on the device's firmware.
func (d *Device) with(ctx context.Context, work func(*firmware) error) error {
	objects, err := d.objects()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return withObjects(objects, work)
}

func withObjects(objects bpfpin.Objects, work func(*firmware) error) error {
	f := &firmware{objects: objects}
	defer func() {
		for _, release := range f.releases {
			release()
		}
	}()
	text, err := f.share(aboutMap, 0)
	if err != nil {
		return err
	}
	if f.about, err = xdpabi.DecodeAbout(text); err != nil {
		return fmt.Errorf("%w: %w", device.ErrForeignProgram, err)
	}
	if f.control, err = f.share(controlMap, xdpabi.ControlObject.End()); err != nil {
		return err
	}
	return work(f)
}

func (f *firmware) open(name string) (*ebpf.Map, error) {
	m, err := f.objects.Map(name)
	if err != nil {
		return nil, explainForeign(err)
	}
	f.releases = append(f.releases, func() { m.Close() })
	return m, nil
}

func (f *firmware) share(name string, least int) ([]byte, error) {
	m, err := f.open(name)
	if err != nil {
		return nil, err
	}
	if int(m.ValueSize()) < least {
		return nil, fmt.Errorf("%w: %s is too small", device.ErrForeignProgram, name)
	}
	memory, release, err := bpfpin.Share(m)
	if err == nil {
		f.releases = append(f.releases, release)
	}
	return memory, err
}

func (f *firmware) bank(bank device.Bank) ([]byte, error) {
	banks, err := f.share(banksMap, 2*f.about.BankSize)
	if err != nil {
		return nil, err
	}
	return banks[int(bank&1)*f.about.BankSize:][:f.about.BankSize], nil
}

// control is the memory of xdpabi.Control. Packets read it meanwhile, so each
// word is read and written at once.
type control []byte

func (c control) get(f bpfcode.Field) uint64 {
	if f.Size == 4 {
		return uint64(atomic.LoadUint32((*uint32)(unsafe.Pointer(&c[f.Offset]))))
	}
	return atomic.LoadUint64((*uint64)(unsafe.Pointer(&c[f.Offset])))
}

func (c control) put(f bpfcode.Field, value uint64) {
	if f.Size == 4 {
		atomic.StoreUint32((*uint32)(unsafe.Pointer(&c[f.Offset])), uint32(value))
	} else {
		atomic.StoreUint64((*uint64)(unsafe.Pointer(&c[f.Offset])), value)
	}
}

func (c control) hash(bank device.Bank) []byte {
	hashes := xdpabi.ControlHashes.Bytes(c)
	return hashes[int(bank)*len(hashes)/2:][:len(hashes)/2]
}

func flag(b bool, value uint64) uint64 {
	if b {
		return value
	}
	return 0
}

func encodeLive(live device.Live) uint64 {
	return uint64(live.Bank)<<xdpabi.UpperBit | uint64(live.Version)
}
