package xdpdevice

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/runtime/device"
)

// objectMap holds the ELF file, which the kernel would not give back. No program reads it.
const objectMap = "object_file"

func keepObject(loaded *ebpf.Collection, object []byte) error {
	m, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: objectMap, Type: ebpf.Array, KeySize: 4, ValueSize: uint32(len(object)), MaxEntries: 1,
	})
	if err != nil {
		return err
	}
	loaded.Maps[objectMap] = m
	return m.Put(uint32(0), object)
}

const snapshotVersion = 1

// snapshot is all that a reboot takes, but for flows and counters.
type snapshot struct {
	Version int
	Object  []byte
	Banks   [2][]byte
	State   *device.State
}

// backup implements device.Backup.
type backup struct {
	device *Device
	path   string    // empty if it is only in memory
	last   *snapshot // nil until there is something to restore
}

var _ device.Durable = (*Device)(nil)

// NewBackup implements device.Restorable.
func (d *Device) NewBackup() device.Backup { return &backup{device: d} }

// OpenBackup implements device.Durable.
func (d *Device) OpenBackup(directory string) (device.Backup, error) {
	b := &backup{device: d, path: filepath.Join(directory, url.QueryEscape(d.name)+".state")}
	data, err := os.ReadFile(b.path)
	if errors.Is(err, fs.ErrNotExist) {
		return b, os.MkdirAll(directory, 0o700)
	} else if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(unzipped) // to the end, where the checksum is
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&b.last)
	}
	switch {
	case err == nil && b.last.Version > snapshotVersion:
		return nil, fmt.Errorf("%s has version %d, and is from a later wiresum; upgrade, or remove it",
			b.path, b.last.Version)
	case err != nil || b.last.State == nil:
		return nil, fmt.Errorf("%s is damaged; remove it, and deploy again if nothing runs", b.path)
	}
	return b, nil
}

func (b *backup) Refresh(ctx context.Context) error {
	fresh, err := b.read(ctx)
	if err != nil || fresh == nil {
		return err
	}
	// A bank's header changes before its rows do, so an equal state proves
	// that the sealed banks were read whole. If not, the next call tries again.
	if state, err := b.device.State(ctx); err != nil || !reflect.DeepEqual(state, fresh.State) {
		return err
	}
	if b.path != "" {
		if err := atomicfile.Stream(b.path, func(w io.Writer) error {
			zipped := gzip.NewWriter(w)
			return errors.Join(gob.NewEncoder(zipped).Encode(fresh), zipped.Close())
		}); err != nil {
			return err
		}
	}
	b.last = fresh
	return nil
}

// read returns nil if there is no live model, or nothing has changed.
func (b *backup) read(ctx context.Context) (fresh *snapshot, err error) {
	state, err := b.device.State(ctx)
	if err != nil || state.Live.Version == 0 {
		return nil, err
	} else if !state.Signature.Drives(bundle.Classifier) {
		return nil, fmt.Errorf("%w, so it cannot be restored", device.ErrNoVerdicts)
	}
	err = b.device.with(ctx, func(f *firmware) error {
		if b.last != nil && reflect.DeepEqual(state, b.last.State) && f.control.runs(b.last.Object) {
			return nil
		}
		object, err := f.open(objectMap)
		if err != nil {
			return errors.New("wiresum did not load the program, so it cannot restore it; `deploy --replace` loads it")
		}
		fresh = &snapshot{Version: snapshotVersion, State: state}
		for bank := range fresh.Banks {
			memory, err := f.bank(device.Bank(bank))
			if err != nil {
				return err
			}
			fresh.Banks[bank] = bytes.Clone(memory)
		}
		return object.Lookup(uint32(0), &fresh.Object)
	})
	return fresh, err
}

func (b *backup) Restore(ctx context.Context) (bool, error) {
	empty := func() bool {
		_, err := b.device.objects()
		return errors.Is(err, device.ErrNoProgram)
	}
	if b.last == nil || !empty() {
		return false, nil
	}
	if !b.last.State.Signature.Drives(bundle.Classifier) {
		return false, errors.New("the saved firmware is that of another release of wiresum; deploy again")
	}
	s, err := b.device.Lock(ctx)
	if err != nil {
		return false, err
	}
	defer s.Unlock()
	if !empty() { // a deploy was quicker
		return false, nil
	}
	err = b.device.install(b.last.Object, func(unattached *Device) error { return b.last.fill(ctx, unattached) })
	return err == nil, err
}

// fill writes the snapshot before any packet can come, so the order does not matter.
func (snap *snapshot) fill(ctx context.Context, d *Device) error {
	s, state := &session{device: d, release: func() {}}, snap.State
	err := d.with(ctx, func(f *firmware) error {
		for bank, saved := range snap.Banks {
			memory, err := f.bank(device.Bank(bank))
			if err != nil {
				return err
			}
			copy(memory, saved)
		}
		return nil
	})
	return errors.Join(err, s.AddClasses(ctx, state.Classes), s.WriteRules(ctx, state.Rules),
		s.WritePorts(ctx, state, state.Config()), s.WriteHeader(ctx, 0, state.Headers[0]),
		s.WriteHeader(ctx, 1, state.Headers[1]), s.WriteLive(ctx, state.Live, state.Rules))
}
