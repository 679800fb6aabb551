// Package ipfix exports classified flows over UDP as IPFIX (RFC 7011), with the
// class as the application of RFC 6759.
package ipfix

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/wiresum/wiresum/traffic"
)

const (
	// maxMessage fits an Ethernet frame, with room for IPv6 and a tunnel.
	maxMessage = 1400
	// A collector that starts late can read nothing until the templates come again.
	templateInterval = 10 * time.Second
	// longestWait is how long a record waits for others to fill its message.
	longestWait = time.Second
	// spacing keeps a capture's flows, which all come at once, from overrunning a collector's socket.
	spacing = 500 * time.Microsecond
)

// Flow is both directions of a conversation.
type Flow struct {
	Domain              uint32 // the observation domain: which device saw it
	Protocol            traffic.Protocol
	Source, Destination netip.AddrPort // the source began it
	Class               string
	Packets             uint64
	Bytes               uint64 // of the IP packets; 0 if that is not known, and then left out
	Start, End          time.Time
}

// Exporter sends flows to one collector. Several goroutines may use it.
type Exporter struct {
	conn net.Conn

	mu      sync.Mutex
	domains map[uint32]*domain
	timer   *time.Timer // set while records wait
	sent    time.Time
	failure error // the first since Export last returned
}

// domain is the state that RFC 7011 keeps for each observation domain.
type domain struct {
	message
	described map[string]time.Time // when each template and class was last sent
}

// Dial returns an exporter to udp://HOST:PORT.
func Dial(collector string) (*Exporter, error) {
	u, err := url.Parse(collector)
	if err != nil || u.Scheme != "udp" || u.Hostname() == "" || u.Port() == "" || u.Path != "" {
		return nil, fmt.Errorf("the IPFIX collector %q is not udp://HOST:PORT", collector)
	}
	conn, err := net.Dial("udp", u.Host)
	if err != nil {
		return nil, fmt.Errorf("the IPFIX collector: %w", err)
	}
	return &Exporter{conn: conn, domains: map[uint32]*domain{}}, nil
}

// Export sends a flow within a second. Its error tells of earlier flows that
// were lost, and the exporter goes on working after one.
func (e *Exporter) Export(f Flow) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.domains[f.Domain]
	if d == nil {
		d = &domain{message{domain: f.Domain}, map[string]time.Time{}}
		e.domains[f.Domain] = d
	}
	flow, class := flowRecord(f), classRecord(f.Class)
	// All that a flow needs goes into its own message, if it has not gone before.
	if d.size()+flow.size()+class.size() > maxMessage {
		e.send(d)
	}
	if d.due("class " + f.Class) {
		d.add(class, true)
	}
	d.add(flow, d.due(fmt.Sprint("template ", flow.template)))
	if e.timer == nil {
		e.timer = time.AfterFunc(longestWait, e.flush)
	}
	failure := e.failure
	e.failure = nil
	return failure
}

func (d *domain) due(what string) bool {
	if time.Since(d.described[what]) < templateInterval {
		return false
	}
	d.described[what] = time.Now()
	return true
}

func (e *Exporter) flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timer != nil {
		e.timer.Stop()
		e.timer = nil
	}
	for _, id := range slices.Sorted(maps.Keys(e.domains)) {
		e.send(e.domains[id])
	}
}

func (e *Exporter) send(d *domain) {
	if d.records == 0 {
		return
	}
	time.Sleep(spacing - time.Since(e.sent))
	e.sent = time.Now()
	if _, err := e.conn.Write(d.take(e.sent)); err != nil {
		if errors.Is(err, syscall.ECONNREFUSED) {
			err = fmt.Errorf("no collector listens at %s", e.conn.RemoteAddr())
		}
		if e.failure == nil {
			e.failure = fmt.Errorf("IPFIX was lost: %w", err)
		}
		clear(d.described) // a collector that comes back knows no template
	}
}

// Close sends the flows that wait.
func (e *Exporter) Close() error {
	e.flush()
	e.mu.Lock()
	defer e.mu.Unlock()
	return errors.Join(e.failure, e.conn.Close())
}
