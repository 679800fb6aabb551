package xdpdevice

import (
	"net"
	"testing"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
)

func TestCountersIncludeTheQueuesDrops(t *testing.T) {
	host, err := netns.New()
	if err != nil {
		t.Skip("needs a network namespace:", err)
	}
	defer host.Close()
	if err := host.Run("tc", "qdisc", "add", "dev", "lo", "root", "pfifo", "limit", "0"); err != nil {
		t.Skip("needs a queue that drops everything:", err)
	}
	var links *linkCounters
	must.Do(t, host.Do(func() error {
		socket, err := net.Dial("udp", "127.0.0.1:9")
		if err != nil {
			return err
		}
		defer socket.Close()
		_, _ = socket.Write([]byte("dropped"))
		links, err = openLinkCounters()
		return err
	}))
	defer links.close()
	const loopback = 1
	if ports := must.Get(links.read(map[uint32]bool{loopback: true}))(t); ports[loopback].TxDropped != 1 {
		t.Errorf("got %+v, want one drop", ports)
	}
}
