//go:build linux

package targets_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/protocols"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
)

// The server's ports, which say nothing of their protocols.
const (
	portMQTT = 20001 + iota
	portHTTP
	portTLS
	portRTP
	portNTP
	portGearman
	portGraphite
	portEcho
)

var dnsPorts = []uint16{53, 123, 5300, 20053}

const patience = time.Minute

func TestRealClientsMeetTheRightActions(t *testing.T) {
	xdptest.Require(t, "mosquitto", "mosquitto_pub", "dig")
	m := must.Get(protocols.Model())(t)
	if slices.Contains(m.Classes, "gearman") || slices.Contains(m.Classes, "graphite") {
		t.Fatal("the model has learnt a protocol that stands for those that it lacks")
	}
	for name, deploy := range labDevices {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			web := l.serve(t)
			b := deploy(t, l, m, rules())
			t.Run("plain", func(t *testing.T) { visit{t, l, plainServer, web}.check(b) })
			t.Run("vxlan", func(t *testing.T) {
				l.addVXLAN(t)
				visit{t, l, tunneledServer, web}.check(b)
			})
		})
	}
}

// serve starts the servers, and returns how to trust the one for TLS. Lookups need none, as they are not to arrive.
func (l *lab) serve(t *testing.T) *tls.Config {
	listen := func(port int) (listener net.Listener) {
		must.Do(t, l.server.Do(func() (err error) {
			listener, err = net.Listen("tcp4", fmt.Sprint(":", port))
			return err
		}))
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "you asked for", r.URL) })
	secure := &httptest.Server{Listener: listen(portTLS), Config: &http.Server{Handler: page}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	go http.Serve(listen(portHTTP), page) //nolint:errcheck // it ends with its listener
	replies := map[int]string{portGearman: "\x00RES\x00\x00\x00\x08\x00\x00\x00\x07H:lab:1", portGraphite: ""}
	for port, reply := range replies {
		go func(listener net.Listener) {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = conn.Read(make([]byte, 1500)) // the client notices a failure
				_, _ = io.WriteString(conn, reply)
				conn.Close()
			}
		}(listen(port))
	}
	for _, port := range []int{portRTP, portNTP, portEcho} {
		var conn net.PacketConn
		must.Do(t, l.server.Do(func() (err error) {
			conn, err = net.ListenPacket("udp4", fmt.Sprint(":", port))
			return err
		}))
		t.Cleanup(func() { conn.Close() })
		go func() {
			data := make([]byte, 1500)
			for size, peer, err := conn.ReadFrom(data); err == nil; size, peer, err = conn.ReadFrom(data) {
				if port == portNTP {
					// A server of stratum 2.
					copy(data, "\x24\x02\x06\xe9\x00\x00\x01\x20\x00\x00\x02\x40\xc0\x00\x02\x09")
					copy(data[16:40], bytes.Repeat(data[40:48], 3))
				}
				_, _ = conn.WriteTo(data[:size], peer)
			}
		}()
	}
	config := filepath.Join(t.TempDir(), "mosquitto.conf")
	must.Do(t, os.WriteFile(config, fmt.Appendf(nil, "listener %d\nallow_anonymous true\n", portMQTT), 0o600))
	must.Get(l.server.Start(exec.Command("mosquitto", "-c", config)))(t) // it ends with its namespace
	greeting := []string{"-h", "127.0.0.1", "-p", fmt.Sprint(portMQTT), "-t", "up", "-n"}
	for start := time.Now(); l.server.Run("mosquitto_pub", greeting...) != nil; {
		if time.Sleep(20 * time.Millisecond); time.Since(start) > patience {
			t.Fatal("the broker did not start")
		}
	}
	trust := secure.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trust.ServerName = "example.com"
	return trust
}

// A visit is the client's traffic to one address of the server.
type visit struct {
	t *testing.T
	*lab
	address string
	trust   *tls.Config
}

func (v visit) dial(network string, port int) (conn net.Conn, err error) {
	err = v.client.Do(func() error {
		conn, err = net.DialTimeout(network, fmt.Sprint(v.address, ":", port), patience)
		return err
	})
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

// talk sends messages in one flow, and waits for an answer to each, or for the server to hang up.
func (v visit) talk(network string, port int, messages ...[]byte) error {
	conn, err := v.dial(network, port)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, message := range messages {
		if _, err = conn.Write(message); err == nil {
			_, err = conn.Read(make([]byte, 1500))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func (v visit) get(scheme string, port, page int) error {
	dial := func(context.Context, string, string) (net.Conn, error) { return v.dial("tcp", port) }
	transport := &http.Transport{DialContext: dial, TLSClientConfig: v.trust, DisableKeepAlives: true}
	client := http.Client{Transport: transport}
	response, err := client.Get(fmt.Sprintf("%s://example.com/page/%d", scheme, page))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// unanswered spares a resolver the wait for its timeout, and fixes the query's random id, which the model reads.
type unanswered struct {
	*net.UDPConn
	id uint16
}

func (u unanswered) Write(query []byte) (int, error) {
	binary.BigEndian.PutUint16(query, u.id)
	return u.UDPConn.Write(query)
}

func queryID(i int) uint16 { return uint16(rand.NewPCG(uint64(i), 1).Uint64()) }

func (unanswered) Read([]byte) (int, error) { return 0, os.ErrDeadlineExceeded }

func (v visit) lookUp(i int) {
	dialed := false
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		if dialed {
			return nil, errors.New("no retries")
		}
		dialed = true
		conn, err := v.dial("udp", int(dnsPorts[i%len(dnsPorts)]))
		if err != nil {
			return nil, err
		}
		return unanswered{conn.(*net.UDPConn), queryID(i)}, nil
	}}
	name := fmt.Sprintf("%s%d.example.com.", []string{"www", "mail.eu-west-", "a"}[i%3], i)
	_, _ = resolver.LookupNetIP(v.t.Context(), []string{"ip4", "ip6"}[i/4%2], name) // the wire tells what became of it
}

// other makes a flow that no rule is for.
func (v visit) other(i int) error {
	be, random := binary.BigEndian, rand.NewChaCha8([32]byte{byte(i)})
	noise := func(size int) []byte {
		data := make([]byte, size)
		_, _ = random.Read(data)
		return data
	}
	switch i % 6 {
	case 0:
		return v.get("http", portHTTP, i)
	case 1:
		return v.get("https", portTLS, i)
	case 2:
		var stream [][]byte
		start, source := random.Uint64(), noise(4)
		for n := range uint64(12) {
			header := be.AppendUint16([]byte{0x80, []byte{0, 8, 96, 111}[i/6%4]}, uint16(start+n))
			header = be.AppendUint32(header, uint32(start>>16+160*n))
			stream = append(stream, slices.Concat(header, source, noise([]int{160, 20, 33}[i/6%3])))
		}
		return v.talk("udp", portRTP, stream...)
	case 3:
		mode := []byte{0x23, 0x1b, 0xe3}[i/6%3]
		return v.talk("udp", portNTP, slices.Concat([]byte{mode}, make([]byte, 39), noise(8)))
	case 4:
		job := fmt.Sprintf("resize\x00job-%d\x00%x", i, noise(i%40))
		return v.talk("tcp", portGearman,
			append(be.AppendUint32([]byte("\x00REQ\x00\x00\x00\x07"), uint32(len(job))), job...))
	}
	return v.talk("tcp", portGraphite, fmt.Appendf(nil, "servers.web%d.load %d.5 1700000000\n", i, i%7))
}

const lookups, digs, publishers, others = 96, 4, 6, 200

// run makes all the traffic, and returns once the device is done with it.
func (v visit) run() (from, to time.Time) {
	must.Do(v.t, v.talk("udp", portEcho, []byte("the neighbours are known")))
	from = time.Now()
	var clients errgroup.Group
	clients.SetLimit(8) // so that BMv2's queues never fill
	for i := range digs {
		clients.Go(func() error {
			option := []string{"+edns", "+noedns", "+dnssec", "+norecurse"}[i]
			_ = v.client.Run("dig", "-r", "@"+v.address, "-p", fmt.Sprint(dnsPorts[i]), "+tries=1", "+time=1",
				fmt.Sprint("+qid=", queryID(lookups+i)), option, "example.org", "MX")
			return nil
		})
	}
	for i := range publishers {
		clients.Go(func() error {
			version, id := []string{"311", "5", "31"}[i%3], strings.Repeat("sensor", 1+i/3)+fmt.Sprint(i)
			return v.client.Run("mosquitto_pub", "-h", v.address, "-p", fmt.Sprint(portMQTT),
				"-V", "mqttv"+version, "-i", id, "-t", "plant/boiler", "-m", "71.5", "-q", "1")
		})
	}
	for i := range others {
		if clients.Go(func() error { return v.other(i) }); i < lookups {
			v.lookUp(i)
		}
	}
	must.Do(v.t, clients.Wait())
	to = time.Now()
	last := []byte("nothing overtakes this, to " + v.address)
	must.Do(v.t, v.talk("udp", portEcho, last))
	for !v.bothHave(last) {
		time.Sleep(time.Millisecond)
	}
	return from, to
}

func (l *lab) bothHave(payload []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	lacks := func(r traffic.Record) bool { return !bytes.HasSuffix(r.Data, payload) }
	return len(slices.DeleteFunc(slices.Clone(l.received), lacks)) >= 2
}

func (v visit) check(b *bundle.Bundle) {
	t := v.t
	fates, capture := v.fates(v.run())
	var asked, dropped, published, spared int
	hit, named := map[string]int{}, map[string]int{} // from which packet on
	for key, f := range fates {
		client, server := key.Ends(false)
		if server.Addr().String() != v.address {
			continue // the last words of an earlier visit
		}
		if first := strings.IndexAny(f.letters, "mx"); first >= 0 {
			hit[fmt.Sprint(client, server)] = first + 1
		}
		switch {
		case slices.Contains(dnsPorts, f.port):
			if asked++; strings.Trim(f.letters, "x") == "" {
				dropped++
			}
		case f.port == portMQTT:
			want := strings.Repeat(".", f.firstPayload) + strings.Repeat("m", len(f.letters)-f.firstPayload)
			if published++; f.letters != want {
				t.Errorf("MQTT, with its first payload in packet %d, met %s", f.firstPayload+1, f.letters)
			}
		default:
			if spared++; strings.Trim(f.letters, ".") != "" {
				t.Errorf("%s met %s", key, f.letters)
			}
		}
	}
	t.Logf("%d of %d lookups were dropped, beside %d MQTT connections and %d other flows", dropped,
		asked, published, spared)
	// A port that the kernel draws twice makes one flow of two.
	if asked < (lookups+digs)*95/100 || 100*dropped < 98*asked || published != publishers || spared < others*95/100 {
		t.Error("that is too few")
	}

	corpus := must.Get(traffic.FindFS(nil, fstest.MapFS{"run.pcap": {Data: modeltest.Pcap(capture)}}, "data"))(t)
	after := rollout.Setup{Bundle: b, Config: new(rules())}
	for _, f := range must.Get(rollout.Diff(t.Context(), rollout.Setup{Bundle: b}, after, corpus, -1))(t).Listed {
		named[fmt.Sprint(f.Source, f.Destination)] = f.NewFrom
	}
	rig{T: t}.equal("the flows that diff names", named, hit)
}
