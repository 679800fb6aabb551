package rollout_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"

	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// mutedConn loses all that is written to it, from when it is muted.
type mutedConn struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutedConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func hangAtRows() p4rt.Options {
	var muted atomic.Bool
	options := onWrite(func(write *p4v1.WriteRequest) { muted.CompareAndSwap(false, isRows(write)) })
	options.Timeout = time.Second
	options.DialOptions = append(options.DialOptions,
		grpc.WithContextDialer(func(_ context.Context, address string) (net.Conn, error) {
			conn, err := net.Dial("tcp", address)
			return mutedConn{conn, &muted}, err
		}))
	return options
}

func editRows(edit func(*p4v1.WriteRequest)) p4rt.Options {
	return onWrite(func(write *p4v1.WriteRequest) {
		if isRows(write) {
			edit(write)
		}
	})
}

func TestAFaultNamesItsCauseAndSparesTheLiveModel(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, wire, leave := livetest.Deploy(t, sw), livetest.NewWire(t, sw), func() {}
		for i, fault := range []struct {
			name    string
			options p4rt.Options
			want    []string
		}{
			{"a batch fails in part", editRows(func(w *p4v1.WriteRequest) {
				lastParameter(w, 0).Value = bytes.Repeat([]byte{1}, 99)
			}),
				[]string{"1 of ", "writes failed", "table ", "bank=1", "InvalidArgument"}},
			{"a row is stored wrongly", editRows(func(w *p4v1.WriteRequest) {
				v := lastParameter(w, 0).Value
				v[len(v)-1] ^= 1
			}),
				[]string{"failed its check", "1 rows read back wrong"}},
			{"another controller takes over",
				editRows(func(*p4v1.WriteRequest) { _, leave = livetest.Rival(t, sw, &p4v1.Uint128{High: 1}) }),
				[]string{"lost the primary role", "another controller is primary"}},
			{"the device hangs", hangAtRows(), []string{"writing", "no answer within 1s"}},
			{"a wrong device id", p4rt.Options{DeviceID: 7}, []string{"device id", " 7"}},
		} {
			t.Log(fault.name)
			faulty := livetest.Dial(t, sw.Addr(), fault.options)
			_, err := rollout.Update(t.Context(), faulty, livetest.Model(uint64(20+i), "a", "b", "c"),
				rollout.Options{})
			wantError(t, err, fault.want...)
			faulty.Close()
			leave()
			wantLive(t, client, wire, livetest.First(t))
		}
		_, err := rollout.Deploy(t.Context(), livetest.Dial(t, sw.Addr(), p4rt.Options{DeviceID: 7}),
			livetest.First(t), rollout.Options{})
		wantError(t, err, "device id 7")
		_, err = rollout.Rollback(t.Context(), client)
		wantError(t, err, "cannot roll back", "unfinished update")
		update(t, client, second)
		wantLive(t, client, wire, second)
	})
}

// BMv2 makes a demoted writer primary again when the other leaves, and would
// accept its stale writes.
func TestAWriterThatWasDemotedStartsOver(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client, interrupted := livetest.Deploy(t, sw), false
		result := update(t, livetest.Dial(t, sw.Addr(), editRows(func(*p4v1.WriteRequest) {
			if !interrupted {
				_, leave := livetest.Rival(t, sw, &p4v1.Uint128{High: 1})
				leave()
				interrupted = true
			}
		})), second)
		if result.Version != 3 {
			t.Errorf("version %d is live, want 3, since 2 was abandoned", result.Version)
		}
		wantLive(t, client, nil, second)
	})
}

func TestAFullTable(t *testing.T) {
	small, err := livetest.Link(livetest.Model(1, "a", "b", "c"), func(p4 []byte) []byte {
		return regexp.MustCompile(`size = 16;  // both banks`).ReplaceAll(p4, []byte("size = 12;"))
	})
	must.Do(t, err)
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		client := livetest.Dial(t, sw.Addr(), p4rt.Options{})
		_, err := rollout.Deploy(t.Context(), client, small, rollout.Options{})
		must.Do(t, err)
		_, err = rollout.Update(t.Context(), client, second, rollout.Options{})
		wantError(t, err, "seems full, at 12 entries", "table ")
		wantLive(t, client, livetest.NewWire(t, sw), small)
	})
}

func TestABankThatComputesWronglyFailsItsProbes(t *testing.T) {
	wrong, err := livetest.Link(livetest.Model(1, "a", "b", "c"), func(p4 []byte) []byte {
		return bytes.ReplaceAll(p4, []byte("model.apply(flow.bank,"), []byte("model.apply(0,"))
	})
	must.Do(t, err)
	client := livetest.Dial(t, switchtest.Start(t, bmv2.Embedded, switchtest.Options{}).Addr(), p4rt.Options{})
	_, err = rollout.Deploy(t.Context(), client, wrong, rollout.Options{})
	must.Do(t, err)
	if _, err = rollout.Update(t.Context(), client, second, rollout.Options{}); !errors.Is(err,
		rollout.ErrCheckFailed) {
		t.Fatalf("got %v", err)
	}
	wantLive(t, client, nil, wrong)
}

func TestBadCertificates(t *testing.T) {
	ours, theirs := switchtest.NewCertificates(t), switchtest.NewCertificates(t)
	switchtest.EachWith(t, switchtest.Options{TLS: ours, Mutual: true}, func(t *testing.T, sw switchtest.Switch) {
		client := livetest.Deploy(t, sw)
		for _, bad := range []struct {
			config *tls.Config
			want   string
		}{
			{theirs.ClientConfig(), "certificate signed by unknown authority"},
			{
				&tls.Config{RootCAs: ours.ClientConfig().RootCAs, Certificates: theirs.ClientConfig().Certificates},
				"certificate",
			},
			{&tls.Config{RootCAs: ours.ClientConfig().RootCAs}, "certificate"},
			{nil, "may want TLS"},
		} {
			_, err := rollout.Update(t.Context(), livetest.Dial(t, sw.Addr(), p4rt.Options{TLS: bad.config}),
				second, rollout.Options{})
			wantError(t, err, bad.want)
		}
		wantLive(t, client, livetest.NewWire(t, sw), livetest.First(t))
	})
}
