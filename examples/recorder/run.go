//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/wiresum/wiresum/internal/netns"
)

// A run is one capture file: a client host, a link to the site, and the
// sessions that cross it.
type run struct {
	dice
	name      string // CLASS/SERVER_CLIENT_N
	subnet    int    // unique within the site
	link      link
	plan      func(*run) []job
	resources []coapResource
}

// A link is how the client reaches the site.
type link struct {
	mtu  int
	ipv6 bool
	rate string // of a token bucket on the client's side, if it has one

	timestamps, sack, windowScaling bool
}

// runs lists the site's runs that opts selects. A run's choices depend on the
// seed and its name alone, so any one can be recorded again by itself.
func (s site) runs(opts options) []*run {
	var runs []*run
	subnet := 0
	for _, c := range s.clients {
		for i := range c.runs {
			subnet++
			name := fmt.Sprintf("%s/%s_%s_%d", s.class, s.name, c.name, i+1)
			if opts.only.MatchString(iotCapture(name)) {
				d := newDice(opts.seed, name)
				runs = append(runs, &run{dice: d, name: name, subnet: subnet, link: newLink(d), plan: c.plan})
			}
		}
	}
	return runs
}

// iotCapture is where a run is kept, from the root of the repository.
func iotCapture(run string) string { return "examples/iot/captures/" + run + ".pcap.gz" }

func newLink(d dice) link {
	l := link{
		mtu:           pick(d, 1500, 1500, 1500, 1500, 1492, 1450, 1400, 1280, 576, 9000),
		rate:          pick(d, "", "", "", "250kbit", "2mbit"),
		timestamps:    d.chance(0.6),
		sack:          d.chance(0.8),
		windowScaling: d.chance(0.8),
	}
	l.ipv6 = l.mtu >= 1280 && d.chance(0.3)
	return l
}

// address is that of host 1, the site, or host 2, the client.
func (r *run) address(host int) netip.Prefix {
	if r.link.ipv6 {
		return netip.MustParsePrefix(fmt.Sprintf("fd00:%d::%d/64", r.subnet, host))
	}
	return netip.MustParsePrefix(fmt.Sprintf("10.0.%d.%d/24", r.subnet, host))
}

func (r *run) server() string { return r.address(1).Addr().String() }

// authority is the site's address and a port, as a URL has them.
func (r *run) authority(port int) string {
	return netip.AddrPortFrom(r.address(1).Addr(), uint16(port)).String()
}

func (r *run) record(ctx context.Context, l *lab, path string) error {
	host, err := netns.New()
	if err != nil {
		return err
	}
	defer host.Close()
	if err := r.connect(host, l.host); err != nil {
		return err
	}
	r.resources = l.resources
	raw := filepath.Join(l.dir, fmt.Sprintf("run%d.pcap", r.subnet))
	err = l.capture(ctx, host, raw, func() error { return l.runJobs(ctx, host, r.plan(r)) })
	if err != nil {
		return err
	}
	log.Printf("%s: %+v", r.name, r.link)
	packets, err := readPackets(raw)
	if err != nil {
		return err
	}
	packed, err := pack(packets, shortPayload)
	if err != nil {
		return err
	}
	return writeFile(path, packed)
}

func (r *run) connect(client, site *netns.Namespace) error {
	bit := map[bool]string{false: "0", true: "1"}
	err := errors.Join(
		netns.Veth(
			netns.End{Namespace: site, Name: fmt.Sprint("run", r.subnet), Addresses: []netip.Prefix{r.address(1)}},
			netns.End{Namespace: client, Name: "eth0", Addresses: []netip.Prefix{r.address(2)}},
			r.link.mtu),
		client.Sysctl("net.ipv4.tcp_timestamps", bit[r.link.timestamps]),
		client.Sysctl("net.ipv4.tcp_sack", bit[r.link.sack]),
		client.Sysctl("net.ipv4.tcp_window_scaling", bit[r.link.windowScaling]),
	)
	if err != nil || r.link.rate == "" {
		return err
	}
	// A queue delays acknowledgements, so that small writes coalesce as they
	// do on a real path.
	return client.Run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf",
		"rate", r.link.rate, "burst", strconv.Itoa(r.link.mtu+100), "latency", "500ms")
}

// capture writes to path the TCP and UDP that cross the host's link during work.
func (l *lab) capture(ctx context.Context, host *netns.Namespace, path string, work func() error) error {
	var report strings.Builder
	tcpdump := l.command(ctx, []string{
		"tcpdump", "-i", "eth0", "-Z", "root", "--immediate-mode", "-B", "16384",
		"-s", strconv.Itoa(snapLength), "-w", path, "tcp or udp",
	})
	tcpdump.Stderr = &report
	process, err := host.Start(tcpdump)
	if err != nil {
		return err
	}
	// tcpdump creates its file after it has begun to listen.
	if err := await(process, &report, func() bool { _, err := os.Stat(path); return err == nil }); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	time.Sleep(time.Second) // for the last FINs
	if err := errors.Join(tcpdump.Process.Signal(os.Interrupt), process.Wait()); err != nil {
		return err
	}
	if !strings.Contains(report.String(), "\n0 packets dropped by kernel") {
		return fmt.Errorf("incomplete capture: %s", &report)
	}
	return nil
}
