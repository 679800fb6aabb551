package v1model_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/stf"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

func wantCode(t testing.TB, what string, err error, want codes.Code) {
	t.Helper()
	if got := status.Code(err); got != want {
		t.Errorf("%s: got %v (%v), want %v", what, got, err, want)
	}
}

func wantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must.Do(t, err)
	return data
}

var compiled = map[string]*frontend.Pipeline{}

// These use what the built-in front end lacks, so p4c's output is kept.
//go:generate p4c-bm2-ss testdata/copies.p4 -o testdata/copies.json
//go:generate p4c-bm2-ss testdata/unions.p4 -o testdata/unions.json

// compile returns the named program of testdata.
func compile(t testing.TB, name string) *frontend.Pipeline {
	t.Helper()
	stem := filepath.Join("testdata", name)
	if json, err := os.ReadFile(stem + ".json"); err == nil {
		return &frontend.Pipeline{JSON: json, P4Info: &configv1.P4Info{}}
	}
	if compiled[name] == nil {
		p, err := frontend.Compile(t.Context(), frontend.Builtin, stem+".p4")
		must.Do(t, err)
		compiled[name] = p
	}
	return compiled[name]
}

// A client speaks raw P4Runtime to a switch, about the program in control.p4.
type client struct {
	p4v1.P4RuntimeClient
	t        testing.TB
	ctx      context.Context
	sw       switchtest.Switch
	program  *frontend.Pipeline
	device   uint64
	election *p4v1.Uint128
	ports    *dataplane.Client
}

func dial(t testing.TB, sw switchtest.Switch, creds credentials.TransportCredentials) *client {
	conn, err := grpc.NewClient(sw.Addr(), grpc.WithTransportCredentials(creds), grpc.WithNoProxy())
	must.Do(t, err)
	c := &client{P4RuntimeClient: p4v1.NewP4RuntimeClient(conn), t: t, sw: sw, device: sw.Options.DeviceID}
	c.program = compile(t, "control")
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { cancel(); conn.Close() })
	return c
}

// eachEmpty runs test on each kind of switch.
func eachEmpty(t *testing.T, test func(*testing.T, *client)) {
	switchtest.EachWith(t, switchtest.Options{DeviceID: 7}, func(t *testing.T, sw switchtest.Switch) {
		test(t, dial(t, sw, insecure.NewCredentials()))
	})
}

// eachLoaded is eachEmpty after a push.
func eachLoaded(t *testing.T, test func(*testing.T, *client)) {
	eachEmpty(t, func(t *testing.T, c *client) {
		must.Do(t, c.push(verifyAndCommit, 1))
		test(t, c)
	})
}

const (
	verify          = p4v1.SetForwardingPipelineConfigRequest_VERIFY
	verifyAndSave   = p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_SAVE
	verifyAndCommit = p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_COMMIT
	commit          = p4v1.SetForwardingPipelineConfigRequest_COMMIT

	insert = p4v1.Update_INSERT
	modify = p4v1.Update_MODIFY
	remove = p4v1.Update_DELETE
)

func (c *client) config(cookie uint64) *p4v1.ForwardingPipelineConfig {
	return &p4v1.ForwardingPipelineConfig{
		P4Info: c.program.P4Info, P4DeviceConfig: c.program.JSON,
		Cookie: &p4v1.ForwardingPipelineConfig_Cookie{Cookie: cookie},
	}
}

func (c *client) push(action p4v1.SetForwardingPipelineConfigRequest_Action, cookie uint64) error {
	_, err := c.SetForwardingPipelineConfig(c.ctx, &p4v1.SetForwardingPipelineConfigRequest{
		DeviceId: c.device, ElectionId: c.election, Action: action, Config: c.config(cookie),
	})
	return err
}

var placeholder = regexp.MustCompile(`\$\w+`)

// parse fills m from protobuf text, in which $name is the id of a P4 object.
func (c *client) parse(text string, m proto.Message) {
	c.t.Helper()
	info, ids := c.program.P4Info, map[string]uint32{}
	addIDs(ids, info.GetTables())
	addIDs(ids, info.GetActions())
	addIDs(ids, info.GetCounters())
	addIDs(ids, info.GetRegisters())
	addIDs(ids, info.GetDigests())
	text = placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if ids[name[1:]] == 0 {
			c.t.Fatalf("the P4Info has no %s", name)
		}
		return strconv.Itoa(int(ids[name[1:]]))
	})
	must.Do(c.t, prototext.Unmarshal([]byte(text), m))
}

func addIDs[T interface{ GetPreamble() *configv1.Preamble }](ids map[string]uint32, objects []T) {
	for _, o := range objects {
		ids[o.GetPreamble().GetAlias()] = o.GetPreamble().GetId()
	}
}

func (c *client) entities(texts ...string) (out []*p4v1.Entity) {
	c.t.Helper()
	for _, text := range texts {
		e := &p4v1.Entity{}
		c.parse(text, e)
		out = append(out, e)
	}
	return out
}

func (c *client) writeEntities(op p4v1.Update_Type, entities []*p4v1.Entity) error {
	req := &p4v1.WriteRequest{DeviceId: c.device, ElectionId: c.election}
	for _, e := range entities {
		req.Updates = append(req.Updates, &p4v1.Update{Type: op, Entity: e})
	}
	_, err := c.Write(c.ctx, req)
	return err
}

func (c *client) write(op p4v1.Update_Type, texts ...string) error {
	c.t.Helper()
	return c.writeEntities(op, c.entities(texts...))
}

// writeSTF writes table entries that are given as in an STF test.
func (c *client) writeSTF(op p4v1.Update_Type, entries ...string) {
	c.t.Helper()
	for _, text := range entries {
		e, err := stf.Entry(c.program.P4Info, text)
		must.Do(c.t, err)
		must.Do(c.t, c.writeEntities(op, []*p4v1.Entity{{Entity: &p4v1.Entity_TableEntry{TableEntry: e}}}))
	}
}

// updateCodes returns the outcome of each update of a batch that failed.
func updateCodes(err error) (out []codes.Code) {
	for _, detail := range status.Convert(err).Details() {
		if e, ok := detail.(*p4v1.Error); ok {
			out = append(out, codes.Code(e.GetCanonicalCode()))
		}
	}
	return out
}

// read insists on what BMv2 does: one message, then the status.
func (c *client) read(filters ...string) ([]*p4v1.Entity, error) {
	c.t.Helper()
	stream, err := c.Read(c.ctx, &p4v1.ReadRequest{DeviceId: c.device, Entities: c.entities(filters...)})
	must.Do(c.t, err)
	resp, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	if _, err = stream.Recv(); err == nil {
		c.t.Error("a Read was answered in several messages")
	}
	if _, isStatus := status.FromError(err); !isStatus {
		err = nil // io.EOF
	}
	return resp.GetEntities(), err
}

func (c *client) wantRead(filter string, want ...string) {
	c.t.Helper()
	got, err := c.read(filter)
	must.Do(c.t, err)
	wantEqual(c.t, "read of "+filter, got, c.entities(want...))
}

// What control.p4 does with a probe.
const (
	byValue = iota
	byPrefix
	byRank
	byFixed
	sighting
	visit
	toController
)

const (
	inPort  = 3
	missed  = 0xdd // the result of a default action
	dropped = -1
)

func probe(kind byte, key uint16) dataplane.Packet {
	return dataplane.Packet{Port: inPort, Data: []byte{kind, byte(key >> 8), byte(key), 0}}
}

func (c *client) exchange(packets ...dataplane.Packet) []dataplane.Packet {
	c.t.Helper()
	if c.ports == nil {
		var err error
		c.ports, err = dataplane.Dial(c.ctx, c.sw.DataplaneAddr(), c.device)
		must.Do(c.t, err)
		c.t.Cleanup(func() { c.ports.Close() })
	}
	out, err := c.ports.Exchange(packets)
	must.Do(c.t, err)
	return out
}

// roundTrip returns once the data plane's present stream has reached the switch.
func (c *client) roundTrip() {
	must.Do(c.t, c.ports.Send(probe(byFixed, 1)))
	_, err := c.ports.Recv()
	must.Do(c.t, err)
}

func (c *client) wantResult(kind byte, key uint16, want int) {
	c.t.Helper()
	got := dropped
	if out := c.exchange(probe(kind, key)); len(out) > 0 {
		got = int(out[0].Data[3])
	}
	if got != want {
		c.t.Errorf("probe of kind %d with key %#x: result %#x, want %#x", kind, key, got, want)
	}
}

// A channel is a StreamChannel.
type channel struct {
	p4v1.P4Runtime_StreamChannelClient
	c *client
}

// stand opens a channel with an election id, and leaves the answer unread.
func (c *client) stand(election uint64) channel {
	stream, err := c.StreamChannel(c.ctx)
	must.Do(c.t, err)
	ch := channel{stream, c}
	ch.arbitrate(c.device, election)
	return ch
}

// lead makes c the primary.
func (c *client) lead() channel {
	ch := c.stand(1)
	ch.wantRole(codes.OK, 1)
	c.election = &p4v1.Uint128{Low: 1}
	return ch
}

func (ch channel) arbitrate(device, election uint64) {
	update := &p4v1.MasterArbitrationUpdate{DeviceId: device, ElectionId: &p4v1.Uint128{Low: election}}
	must.Do(ch.c.t, ch.Send(
		&p4v1.StreamMessageRequest{Update: &p4v1.StreamMessageRequest_Arbitration{Arbitration: update}}))
}

func (ch channel) send(text string) {
	ch.c.t.Helper()
	req := &p4v1.StreamMessageRequest{}
	ch.c.parse(text, req)
	must.Do(ch.c.t, ch.Send(req))
}

func (ch channel) next() *p4v1.StreamMessageResponse {
	ch.c.t.Helper()
	m, err := ch.Recv()
	must.Do(ch.c.t, err)
	if d := m.GetDigest(); d != nil {
		d.Timestamp = 0
	}
	return m
}

func (ch channel) want(text string) {
	ch.c.t.Helper()
	want := &p4v1.StreamMessageResponse{}
	ch.c.parse(text, want)
	wantEqual(ch.c.t, "stream message", ch.next(), want)
}

func (ch channel) wantRole(role codes.Code, primary uint64) {
	ch.c.t.Helper()
	got := ch.next().GetArbitration()
	if got == nil || codes.Code(got.GetStatus().GetCode()) != role || got.GetElectionId().GetLow() != primary {
		ch.c.t.Fatalf("got arbitration {%v}, want %v with primary %d", got, role, primary)
	}
}

func (ch channel) wantEnd(want codes.Code) {
	ch.c.t.Helper()
	_, err := ch.Recv()
	wantCode(ch.c.t, "end of the stream", err, want)
}
