// Package window builds the firmware that lowers TCP receive windows, by a
// policy's table or a controller's limits. The program is the same for every
// policy, so an update changes entries alone.
package window

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/template"

	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/xdp/rwndxdp"
)

// The files of a bundle for xdp. Those for bmv2 are named as in package bmv2.
const (
	ObjectFile  = "window.o"
	ListingFile = "window.lst"
)

// Bundle is a policy, its table, and the firmware for one target.
type Bundle struct {
	Target bundle.Target
	Policy *rwnd.Policy
	Table  rwnd.Table
	Files  map[string][]byte
}

// Build compiles a policy. Only bmv2 has a use for the front end.
func Build(ctx context.Context, p *rwnd.Policy, target bundle.Target, kind frontend.Kind) (b *Bundle, err error) {
	b = &Bundle{Target: target, Policy: p, Table: p.Table(), Files: map[string][]byte{}}
	switch target {
	case bundle.XDP:
		b.Files[ObjectFile], b.Files[ListingFile], err = rwndxdp.Object()
	case bundle.BMv2:
		err = b.compileP4(ctx, kind)
	default:
		err = fmt.Errorf("a window policy compiles for %s or %s, not %q", bundle.BMv2, bundle.XDP, target)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// XDP returns the ObjectFile of every bundle for xdp.
func XDP() ([]byte, error) {
	elf, _, err := rwndxdp.Object()
	return elf, err
}

func p4Source() ([]byte, error) {
	source, err := template.ParseFS(bmv2.Firmware, "firmware/window.p4.tmpl")
	if err != nil {
		return nil, err
	}
	sent, crowd := rwnd.SentEdges(), rwnd.CrowdEdges()
	var text bytes.Buffer
	err = source.Execute(&text, struct {
		Slots, DefaultSegment, EpochBits, MaxScale, Entries, CrowdStride, LoadStride, Leading int
		YoungBytes, YoungClaim, MaxWindow                                                     uint64
		SentEdges, CrowdEdges                                                                 []uint64
	}{
		rwnd.Flows, rwnd.DefaultSegment, rwnd.EpochBits, rwnd.MaxScale, 2 * rwnd.Rows,
		rwnd.State{Crowd: 1}.Row(), rwnd.State{Load: 1}.Row(), rwnd.Leading,
		rwnd.YoungBytes, rwnd.Claim(0), rwnd.MaxWindow, sent[:], crowd[:],
	})
	return text.Bytes(), err
}

func (b *Bundle) compileP4(ctx context.Context, kind frontend.Kind) error {
	source, errSource := p4Source()
	dir, err := os.MkdirTemp("", "wiresum-window")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, bmv2.MainFile)
	if err := errors.Join(errSource, os.WriteFile(path, source, 0o600)); err != nil {
		return err
	}
	pipeline, err := frontend.Compile(ctx, kind, path)
	if err != nil {
		return err
	}
	b.Files[bmv2.MainFile], b.Files[bmv2.PipelineFile] = source, pipeline.JSON
	b.Files[bmv2.P4InfoBinFile], err = proto.MarshalOptions{Deterministic: true}.Marshal(pipeline.P4Info)
	return err
}
