package np5

import (
	"context"
	"encoding/binary"
	"errors"
	"math/big"
	"strings"
	"time"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
	"github.com/wiresum/wiresum/targets/np5/internal/sim"
)

// Start runs wiresum's model of the NP-5 as a device. It takes an assembled
// image over P4Runtime, and serves the image's search structures as tables and
// its statistics as counters. Frames pass through it one at a time.
func Start(_ context.Context, options device.ServerOptions) (device.Server, error) {
	return p4rtserver.Start(load, p4rtserver.Options(options))
}

// pipeline implements p4rtserver.Pipeline.
type pipeline struct {
	machine *sim.Machine
	loaded  time.Time
}

// load insists on the image's own P4Info, so that every entry which the server
// accepts has the shape of its search structure.
func load(info *configv1.P4Info, deviceConfig []byte) (p4rtserver.Pipeline, error) {
	image, err := isa.Decode(deviceConfig)
	if err != nil {
		return nil, err
	}
	if !proto.Equal(info, image.P4Info()) {
		return nil, errors.New("the P4Info is not that of the image")
	}
	return &pipeline{sim.New(image), time.Now()}, nil
}

func (p *pipeline) Table(name string) p4rtserver.Table {
	if t := p.machine.Table(strings.TrimPrefix(name, isa.Prefix)); t != nil {
		return table{t}
	}
	return nil
}

func (p *pipeline) Counters(name string) []p4rtserver.Counter {
	return p.machine.Statistics(strings.TrimPrefix(name, isa.Prefix))
}

func (p *pipeline) Process(port uint32, frame []byte, sw p4rtserver.Switch) error {
	results, _, err := p.machine.Run([]sim.Packet{
		{Port: port, Clock: uint64(time.Since(p.loaded).Microseconds()), Frame: frame},
	})
	if err != nil {
		return err
	}
	result := &results[0]
	for _, report := range result.Reports {
		sw.Digest(report.Name, report.Members)
	}
	if result.Frame != nil {
		sw.Transmit(result.Port, result.Frame)
	}
	return nil
}

// table implements p4rtserver.Table.
type table struct{ search *sim.Table }

func (t table) Put(e *p4rtserver.Entry) error { return t.search.Put(entryOf(e)) }

func (t table) Delete(e *p4rtserver.Entry) { t.search.Delete(entryOf(e)) }

func (t table) SetDefault(a p4rtserver.Action) error {
	t.search.SetDefault(numbers(a.Args))
	return nil
}

func (t table) Builtin() (p4rtserver.Action, []*p4rtserver.Entry) {
	action, fields := p4rtserver.Action{Name: t.search.Shape.ActionName()}, t.search.Shape.Results()
	for i, value := range t.search.Defaults() {
		action.Args = append(action.Args, binary.BigEndian.AppendUint64(nil, value)[8-(fields[i].Bits+7)/8:])
	}
	return action, nil
}

func entryOf(e *p4rtserver.Entry) sim.Entry {
	entry := sim.Entry{Priority: e.Priority, Values: numbers(e.Action.Args)}
	for _, match := range e.Key {
		entry.Keys, entry.High = append(entry.Keys, number(match.Value)), number(match.High)
		entry.Masks = append(entry.Masks, number(match.Mask))
	}
	return entry
}

func numbers(args [][]byte) []uint64 {
	values := make([]uint64, len(args))
	for i, arg := range args {
		values[i] = number(arg)
	}
	return values
}

func number(bigEndian []byte) uint64 { return new(big.Int).SetBytes(bigEndian).Uint64() }
