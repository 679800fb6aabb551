package p4rtserver_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/internal/testing/stf"
)

// The server's answers are tested against BMv2's in runtime/softswitch. These
// tests show that it needs nothing of BMv2 JSON.

// suffixer is a pipeline that appends its device config to each frame.
type suffixer []byte

func loadSuffixer(_ *configv1.P4Info, config []byte) (p4rtserver.Pipeline, error) {
	if len(config) == 0 {
		return nil, errors.New("no suffix")
	}
	return suffixer(config), nil
}

func (suffixer) Table(string) p4rtserver.Table { return nil }

func (suffixer) Counters(string) []p4rtserver.Counter { return nil }

func (s suffixer) Process(port uint32, frame []byte, sw p4rtserver.Switch) error {
	sw.Transmit(port+1, slices.Concat(frame, s))
	return nil
}

func start(t *testing.T) *p4rtserver.Server {
	server, err := p4rtserver.Start(loadSuffixer, p4rtserver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server
}

func TestAnotherTargetOnOnePort(t *testing.T) {
	server := start(t)
	if !strings.HasPrefix(server.Addr(), "127.0.0.1:") || server.DataplaneAddr() != server.Addr() {
		t.Errorf("listening on %s and %s", server.Addr(), server.DataplaneAddr())
	}
	if err := stf.Run(t.Context(), server, []byte{0xee}, nil, "packet 1 ab\nexpect 2 ab ee $"); err != nil {
		t.Error(err)
	}
	if err := stf.Run(t.Context(), server, nil, nil, ""); !errors.Is(err, stf.ErrRefused) || !strings.Contains(err.Error(), "no suffix") {
		t.Errorf("got %v", err)
	}
}

func TestPortInUse(t *testing.T) {
	taken := start(t).Addr()
	for _, opts := range []p4rtserver.Options{{Listen: taken}, {DataplaneListen: taken}} {
		if _, err := p4rtserver.Start(loadSuffixer, opts); err == nil || !strings.Contains(err.Error(), taken) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

func TestPrefixMask(t *testing.T) {
	for length, want := range map[int][]byte{0: {0, 0}, 3: {0xe0, 0}, 9: {0xff, 0x80}, 16: {0xff, 0xff}} {
		if diff := cmp.Diff(want, p4rtserver.PrefixMask(2, length)); diff != "" {
			t.Errorf("/%d:\n%s", length, diff)
		}
	}
}
