//go:build linux

package targets_test

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
)

// marks returns a config that gives the classes these DSCPs, in order, and no rule for a 0.
func marks(dscps ...uint8) device.Config {
	config := device.Config{Treatments: map[string]device.Treatment{}}
	for i, dscp := range dscps {
		config.Treatments[classes[i]] = device.Treatment{Mark: dscp != 0, DSCP: dscp}
	}
	return config
}

func TestRulesChangeInOneWrite(t *testing.T) {
	eachDevice(t, func(r rig) {
		model := func(letters ...string) *bundle.Bundle {
			m := livetest.Letters(letters...)
			m.Classes = classes
			return r.build(m, 8*slots)
		}
		plain, swapped := model(classes...), model("m", "d", "v", "h")
		first, second := marks(1, 2, 3, 0), marks(11, 12, 0, 14)
		first.Never = []traffic.Match{must.Be(traffic.ParseMatch("203.0.113.1"))}
		second.Never = []traffic.Match{must.Be(traffic.ParseMatch("203.0.113.2"))}
		second.Policy.ActOnMidstream = true
		third, fourth := second, second
		third.Treatments, fourth.Treatments = marks(21, 12, 23, 0).Treatments, marks(31, 12, 0, 0).Treatments

		r.deploy(plain, first)
		port := uint16(1)
		kept := r.marksOf(port)
		// The flows of port 1 keep the verdicts of the first model throughout.
		for _, step := range []struct {
			name        string
			model       *bundle.Bundle
			config      device.Config
			fresh, kept string
		}{
			{"rules alone", plain, second, "[11 12 0 14 11 0 11]", "[11 12 0 14 11 0 11]"},
			{"model and rules", swapped, third, "[12 21 0 23 12 0 12]", "[11 12 0 0 11 0 11]"},
			{"both again", plain, fourth, "[31 12 0 0 31 0 31]", "[0 12 0 0 0 0 0]"},
			{"fewer exemptions", swapped, first, "[2 1 0 3 0 2 0]", "[0 0 0 0 0 0 0]"},
			{"rules alone again", swapped, second, "[12 11 14 0 12 0 12]", "[11 12 0 14 11 0 11]"},
		} {
			var seen []string
			look := func() {
				port++
				seen = append(seen, r.marksOf(port)+r.marksOf(1))
			}
			look()
			ctx, d := r.stepwise(look)
			must.Get(rollout.Update(ctx, d, step.model, rollout.Options{Config: &step.config}))(r)
			look()
			r.equal(step.name, slices.Compact(seen), []string{seen[0], step.fresh + step.kept})
		}
		r.equal("at first", kept, "[1 2 3 0 0 1 0]")
	})
}

// marksOf returns the DSCPs of a flow of each letter, of two that may be exempt, and of one met mid-stream.
func (r rig) marksOf(port uint16) string {
	var frames [][]byte
	for i, letter := range "dmhvdd" {
		f := from(port, traffic.UDP, string(letter))
		f.Source = netip.AddrPortFrom(netip.AddrFrom4([4]byte{203, 0, 113, byte(i+253) & 0x7f}), port)
		frames = append(frames, f.Bytes())
	}
	var dscps []int
	for _, p := range r.pass(append(frames, segment(port, traffic.ACK, "d"))...) {
		dscps = append(dscps, int(p.Data[15]>>2))
	}
	return fmt.Sprint(dscps)
}

// stepwise returns a context and a device with which look is called between any two writes.
func (r rig) stepwise(look func()) (context.Context, device.Device) {
	if r.target == bundle.XDP {
		return lookingContext{r.Context(), look}, r.Device
	}
	oneByOne := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
		invoke grpc.UnaryInvoker, _ ...grpc.CallOption) error {
		batch, ok := request.(*p4v1.WriteRequest)
		if !ok {
			return invoke(ctx, method, request, reply, conn)
		}
		single := proto.CloneOf(batch)
		for single.Updates = range slices.Chunk(batch.GetUpdates(), 1) {
			if err := invoke(ctx, method, single, reply, conn); err != nil {
				return err
			}
			look()
		}
		return nil
	}
	options := p4rt.Options{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(oneByOne)}}
	return r.Context(), livetest.Dial(r, r.Name(), options)
}

// lookingContext relies on a device in the kernel asking for Err before each step.
type lookingContext struct {
	context.Context
	look func()
}

func (c lookingContext) Err() error {
	c.look()
	return c.Context.Err()
}
