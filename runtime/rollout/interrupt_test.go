package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
)

// breaker closes a client's socket at one point of its talk with a device.
// There is a point before and after each call, and each message of a stream.
type breaker struct {
	at     int
	killed bool // the client is gone for good, and cannot connect again

	mu     sync.Mutex
	points int
	conn   net.Conn
}

func (b *breaker) pass() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.points++; b.points == b.at && b.conn != nil {
		b.conn.Close()
	}
}

func (b *breaker) around(call func() error) error {
	b.pass()
	defer b.pass()
	return call()
}

func (b *breaker) dial(_ context.Context, address string) (_ net.Conn, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.killed && b.points >= b.at {
		return nil, errors.New("killed")
	}
	b.conn, err = net.Dial("tcp", address)
	return b.conn, err
}

func (b *breaker) options() p4rt.Options {
	return p4rt.Options{DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(b.dial),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request,
			reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			return b.around(func() error { return invoke(ctx, method, request, reply, conn, opts...) })
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn,
			method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, opts...)
			return &brokenStream{ClientStream: stream, breaker: b}, err
		}),
	}}
}

type brokenStream struct {
	grpc.ClientStream
	*breaker
	probes int
}

func (s *brokenStream) SendMsg(m any) error {
	if request, _ := m.(*p4v1.StreamMessageRequest); request.GetPacket() != nil {
		if s.probes++; s.probes > 1 { // one probe stands for all
			return s.ClientStream.SendMsg(m)
		}
	}
	return s.around(func() error { return s.ClientStream.SendMsg(m) })
}

func TestAnInterruptionAtEveryRPC(t *testing.T) {
	for name, killed := range map[string]bool{"killed": true, "cut": false} {
		t.Run(name, func(t *testing.T) {
			switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
				interruptEverywhere(t, sw, killed)
			})
		})
	}
}

func interruptEverywhere(t *testing.T, sw switchtest.Switch, killed bool) {
	client, wire := livetest.Deploy(t, sw), livetest.NewWire(t, sw)
	old, leftOld, leftNew := second, 0, 0
	update(t, client, old)
	for at := 1; ; at++ {
		// Each model adds a class, and has other ranges than the idle bank, so every step has work.
		next := livetest.Model(uint64(10*at+(at+1)/2%2), "a", fmt.Sprint("class ", at), "b")
		b := &breaker{at: at, killed: killed}
		victim := livetest.Dial(t, sw.Addr(), b.options())
		_, err := rollout.Update(t.Context(), victim, next, rollout.Options{})
		victim.Close()
		if err == nil || stateOf(t, client).Holds(next) {
			leftNew++
			wantLive(t, client, wire, next)
		} else {
			leftOld++
			// A flip that was on its way may still land, between any two looks.
			session, err := client.Lock(t.Context())
			must.Do(t, err)
			if stateOf(t, client).Holds(next) {
				old = next
			}
			wantLive(t, client, wire, old)
			session.Unlock()
		}
		if update(t, client, next); !stateOf(t, client).Holds(next) {
			t.Fatalf("running again did not finish the update that was interrupted at point %d", at)
		}
		if old = next; b.points < at {
			break
		}
	}
	if leftOld < 10 && killed || leftNew < 2 {
		t.Error("too few interruptions")
	}
	t.Logf("%d interruptions left the old model, and %d the new", leftOld, leftNew-1)
}

func TestUpdatesAtOnceNeverCorruptABank(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, wire := livetest.Deploy(t, sw), livetest.NewWire(t, sw)
		stop := wire.Background()
		var mu sync.Mutex
		versions, newest := map[uint32]*bundle.Bundle{1: livetest.First(t)}, uint32(0)
		var writers sync.WaitGroup
		for writer := range uint64(3) {
			own := livetest.Dial(t, sw.Addr(), p4rt.Options{TakePrimary: writer == 0})
			writers.Go(func() {
				for round := range uint64(10) {
					b := livetest.Model(100+10*writer+round, "a", "b", fmt.Sprint("of writer ", writer))
					result, err := rollout.Update(t.Context(), own, b, rollout.Options{})
					mu.Lock()
					switch {
					case errors.Is(err, p4rt.ErrBusy):
					case err != nil || versions[result.Version] != nil:
						t.Errorf("got %+v, %v", result, err)
					default:
						versions[result.Version], newest = b, max(newest, result.Version)
					}
					mu.Unlock()
				}
			})
		}
		writers.Wait()
		stop()
		wire.Check(stateOf(t, client), versions)
		wantLive(t, client, wire, versions[newest])
		result, err := rollout.Rollback(t.Context(), client)
		must.Do(t, err)
		wantLive(t, client, wire, versions[result.Version])
	})
}
