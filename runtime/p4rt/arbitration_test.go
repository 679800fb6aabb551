package p4rt_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
)

// controller is the user's own, which always bids one id in the default role.
type controller struct {
	p4v1.P4RuntimeClient
	stream p4v1.P4Runtime_StreamChannelClient
	id     *p4v1.Uint128
	answer *p4v1.MasterArbitrationUpdate
}

func connect(t *testing.T, sw switchtest.Switch, id *p4v1.Uint128) *controller {
	conn := must.Be(grpc.NewClient(sw.Addr(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	t.Cleanup(func() { conn.Close() })
	c := &controller{P4RuntimeClient: p4v1.NewP4RuntimeClient(conn), id: id}
	c.stream = must.Be(c.StreamChannel(t.Context()))
	bid := &p4v1.StreamMessageRequest_Arbitration{Arbitration: &p4v1.MasterArbitrationUpdate{ElectionId: id}}
	must.Do(t, c.stream.Send(&p4v1.StreamMessageRequest{Update: bid}))
	for c.answer == nil {
		message, err := c.stream.Recv()
		must.Do(t, err)
		c.answer = message.GetArbitration()
	}
	return c
}

func (c *controller) leave() {
	for err := c.stream.CloseSend(); err == nil; {
		_, err = c.stream.Recv()
	}
}

func (c *controller) wantPrimary(t *testing.T) {
	t.Helper()
	if _, err := c.Write(t.Context(), &p4v1.WriteRequest{ElectionId: c.id}); err != nil {
		t.Fatalf("the controller cannot write: %v", err)
	}
}

var second = livetest.Model(2, "c", "a", "b")

func TestTheSpecificationPromotesNobodyAndForgetsNoID(t *testing.T) {
	sw := switchtest.Start(t, switchtest.Spec, switchtest.Options{})
	want := func(got *p4v1.MasterArbitrationUpdate, code codes.Code, id uint64) {
		t.Helper()
		if codes.Code(got.GetStatus().GetCode()) != code || got.GetElectionId().GetLow() != id {
			t.Errorf("got %v, want %s and the id %d", got, code, id)
		}
	}
	want(connect(t, sw, nil).answer, codes.NotFound, 0)
	high := connect(t, sw, &p4v1.Uint128{Low: 9})
	want(high.answer, codes.OK, 9)
	low := connect(t, sw, &p4v1.Uint128{Low: 5})
	want(low.answer, codes.AlreadyExists, 9)
	high.leave()
	want(must.Be(low.stream.Recv()).GetArbitration(), codes.NotFound, 9)
	want(connect(t, sw, &p4v1.Uint128{Low: 9}).answer, codes.OK, 9)
}

func TestAControllerKeepsOrRegainsItsRole(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, taker := livetest.Deploy(t, sw), livetest.Dial(t, sw.Addr(), p4rt.Options{TakePrimary: true})
		theirs := connect(t, sw, &p4v1.Uint128{Low: 7})
		_, err := rollout.Update(t.Context(), client, second, rollout.Options{})
		hasRoles := sw.Kind == switchtest.Spec
		if hasRoles && err != nil || !hasRoles && !errors.Is(err, p4rt.ErrOtherController) {
			t.Fatalf("got %v", err)
		}
		session := must.Be(taker.Lock(t.Context()))
		session.Unlock()
		must.Be(rollout.Update(t.Context(), taker, second, rollout.Options{}))
		must.Be(rollout.Rollback(t.Context(), taker))
		if session, err = client.Lock(t.Context()); err == nil {
			err = session.Install(t.Context(), livetest.First(t))
			session.Unlock()
		}
		if !errors.Is(err, p4rt.ErrOtherController) {
			t.Errorf("loading a program under a controller: %v", err)
		}
		theirs.wantPrimary(t)
		theirs.leave()
		connect(t, sw, theirs.id).wantPrimary(t)
	})
}

// roleless hides roles from the server, which then stands for one that has none.
type roleless struct{ grpc.ClientStream }

func (s roleless) SendMsg(m any) error {
	if request, ok := m.(*p4v1.StreamMessageRequest); ok && request.GetArbitration() != nil {
		request.GetArbitration().Role = nil
	}
	return s.ClientStream.SendMsg(m)
}

func TestWithoutRolesTheHighestIDIsOnlyBorrowed(t *testing.T) {
	sw := switchtest.Start(t, switchtest.Spec, switchtest.Options{})
	hide := grpc.WithStreamInterceptor(func(
		ctx context.Context, d *grpc.StreamDesc, c *grpc.ClientConn,
		method string, open grpc.Streamer, o ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, d, c, method, o...)
		return roleless{stream}, err
	})
	client := livetest.Dial(t, sw.Addr(), p4rt.Options{TakePrimary: true, DialOptions: []grpc.DialOption{hide}})
	must.Be(rollout.Deploy(t.Context(), client, livetest.First(t), rollout.Options{}))
	theirs := connect(t, sw, &p4v1.Uint128{Low: 1})
	if _, err := client.Lock(t.Context()); !errors.Is(err, p4rt.ErrOtherController) {
		t.Fatalf("got %v", err)
	}
	theirs.wantPrimary(t)
	theirs.leave()
	must.Be(rollout.Update(t.Context(), client, second, rollout.Options{}))
	must.Be(rollout.Rollback(t.Context(), client))
	connect(t, sw, theirs.id).wantPrimary(t)
}

func TestAWatcherLetsAControllerInAndSaysIfItLosesTheVerdicts(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, wire := livetest.Deploy(t, sw), livetest.NewWire(t, sw)
		heard, ended := make(chan uint32, 1<<16), make(chan error, 1)
		go func() { ended <- client.Watch(t.Context(), func(a device.Digest) { heard <- a.Version }) }()
		await := func(version uint32) error {
			for range 1500 {
				select {
				case got := <-heard:
					if got == version {
						return nil
					}
				case err := <-ended:
					return err
				case <-time.After(20 * time.Millisecond):
					wire.Begin(7, 1)
				}
			}
			return errors.New("silence")
		}
		must.Do(t, await(1))
		session := must.Be(client.Lock(t.Context()))
		must.Do(t, session.Install(t.Context(), livetest.First(t))) // which forgets that digests were wanted
		session.Unlock()
		for range 2 {
			must.Be(rollout.Update(t.Context(), client, second, rollout.Options{Force: true}))
		}
		must.Do(t, await(2))

		theirs := connect(t, sw, &p4v1.Uint128{Low: 1})
		theirs.wantPrimary(t)
		_, err := rollout.Update(t.Context(), client, second, rollout.Options{Force: true})
		if sw.Kind == switchtest.Spec {
			must.Do(t, errors.Join(err, await(3)))
		} else if lost := await(3); !errors.Is(lost, p4rt.ErrOtherController) ||
			!errors.Is(err, p4rt.ErrOtherController) {
			t.Errorf("the watcher got %v, and the writer %v", lost, err)
		}
	})
}

func TestReplacingWhatAnotherToolLeft(t *testing.T) {
	for _, action := range []p4v1.SetForwardingPipelineConfigRequest_Action{
		p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_SAVE,
		p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_COMMIT,
	} {
		switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
			client, tool := livetest.Deploy(t, sw), connect(t, sw, &p4v1.Uint128{Low: 7})
			config := must.Be(tool.GetForwardingPipelineConfig(t.Context(),
				&p4v1.GetForwardingPipelineConfigRequest{})).Config
			config.Cookie = nil
			must.Be(tool.SetForwardingPipelineConfig(t.Context(),
				&p4v1.SetForwardingPipelineConfigRequest{ElectionId: tool.id, Action: action, Config: config}))
			tool.leave()
			result, err := rollout.Deploy(t.Context(), client, livetest.First(t), rollout.Options{Replace: true})
			if err != nil || !result.Installed {
				t.Errorf("after %s without a cookie: %+v, %v", action, result, err)
			}
		})
	}
}

func TestProbesCarryThePacketOutMetadata(t *testing.T) {
	b := must.Be(livetest.Link(livetest.Model(1, "a", "b", "c"), func(p4 []byte) []byte {
		return []byte(strings.NewReplacer(
			"struct headers_t {", `@controller_header("packet_out") header out_t { bit<9> port; bit<7> tag; }
				struct headers_t { out_t request;`,
			"probe_parser.apply(", `transition select(standard_metadata.ingress_port) { 255: request; default: probe; } }
				state request { frame.extract(hdr.request); hdr.request.setInvalid(); transition probe; }
				state probe { probe_parser.apply(`,
		).Replace(string(p4)))
	}))
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		_, err := rollout.Deploy(t.Context(), livetest.Dial(t, sw.Addr(), p4rt.Options{}), b, rollout.Options{})
		must.Do(t, err)
	})
}
