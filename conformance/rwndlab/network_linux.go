package rwndlab

import (
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

const frame = 1514 // bytes

// network is a scenario's hosts and switches, each a namespace. Switches are
// Linux routers. An interface is named after the node that it leads to.
type network struct {
	scenario  *rwndtrain.Scenario
	nodes     map[int]*netns.Namespace
	addresses map[[2]int]netip.Addr // of the first node, on its link to the second
	edges     map[int]int           // each host's switch
}

func interfaceTo(node int) string { return fmt.Sprint("to", node) }

func (n *network) address(host int) netip.Addr { return n.addresses[[2]int{host, n.edges[host]}] }

func (n *network) close() (err error) {
	for _, node := range n.nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}

func newNetwork(s *rwndtrain.Scenario, marking bool) (_ *network, err error) {
	n := &network{s, map[int]*netns.Namespace{}, map[[2]int]netip.Addr{}, map[int]int{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, n.close())
		}
	}()
	queues := map[int][]string{}
	for i, link := range s.Links() {
		var ends [2]netns.End
		for side, node := range link {
			if err := n.addNode(node); err != nil {
				return nil, err
			}
			peer, address := link[1-side], netip.AddrFrom4([4]byte{10, byte(i >> 8), byte(i), byte(1 + side)})
			n.addresses[[2]int{node, peer}] = address
			ends[side] = netns.End{Namespace: n.nodes[node], Name: interfaceTo(peer), Addresses: []netip.Prefix{netip.PrefixFrom(address, 24)}}
			queues[node] = append(queues[node], n.queue(node, peer, marking)...)
		}
		if link[0] < rwndtrain.FirstSwitch {
			n.edges[link[0]] = link[1]
		}
		if err := netns.Veth(ends[0], ends[1], 0); err != nil {
			return nil, err
		}
		if link[0] < rwndtrain.FirstSwitch {
			// As on any veth. Segmentation stays off, since tbf would queue 64 kB as one packet.
			if err := ends[0].Namespace.Run("ethtool", "--offload", ends[0].Name, "tx", "on"); err != nil {
				return nil, err
			}
		}
	}
	for node, routes := range n.routes() {
		if err := errors.Join(batch(n.nodes[node], "ip", routes), batch(n.nodes[node], "tc", queues[node])); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (n *network) addNode(node int) (err error) {
	if n.nodes[node] != nil {
		return nil
	}
	namespace, err := netns.New()
	if err != nil {
		return err
	}
	n.nodes[node] = namespace
	settings := map[string]string{"net.ipv4.ip_forward": "1", "net.ipv4.conf.all.rp_filter": "0", "net.ipv4.conf.default.rp_filter": "0"}
	if node < rwndtrain.FirstSwitch {
		// No run learns from an earlier one, and large buffers keep TCP going
		// while this process waits for a CPU.
		settings = map[string]string{
			"net.ipv4.tcp_no_metrics_save": "1", "net.ipv4.tcp_rmem": "4096 4194304 8388608", "net.ipv4.tcp_wmem": "4096 4194304 8388608",
		}
	}
	for key, value := range settings {
		err = errors.Join(err, namespace.Sysctl(key, value))
	}
	return err
}

// queue returns the commands of tc that make one direction of a link.
func (n *network) queue(from, to int, marking bool) []string {
	const hostBuffer = 16 << 20
	s, device := n.scenario, interfaceTo(to)
	rate, limit := s.FabricRate, int(1000*s.Buffer)
	if to < rwndtrain.FirstSwitch {
		rate = s.Rate
	} else if from < rwndtrain.FirstSwitch {
		limit = hostBuffer
	}
	burst := max(2*frame, int(rate*1e6/8/1000)) // a millisecond, by which a timer may be late
	commands := []string{fmt.Sprintf("qdisc add dev %s root handle 1: tbf rate %.0fbit burst %d limit %d", device, rate*1e6, burst, limit)}
	child := "qdisc add dev " + device + " parent 1:1 "
	if from < rwndtrain.FirstSwitch && s.Delay > 0 {
		commands = append(commands, child+fmt.Sprintf("netem delay %.0fus limit %d", 1000*s.Delay/2, hostBuffer/frame))
	} else if from >= rwndtrain.FirstSwitch && marking {
		commands = append(commands, child+marker(rate, limit))
	}
	return commands
}

// marker returns the queue that DCTCP wants: it marks every packet above a threshold.
func marker(rate float64, limit int) string {
	step := min(20*frame, limit/2)
	return fmt.Sprintf("red limit %d min %d max %d avpkt %d burst %d probability 1 bandwidth %.0fbit ecn", limit, step, step+frame, frame, step/frame+1, rate*1e6)
}

// routes returns each node's commands of ip.
func (n *network) routes() map[int][]string {
	routes := map[int][]string{}
	for _, pair := range n.scenario.Pairs {
		for side, to := range pair {
			path := n.scenario.Route(pair[1-side], to)
			for i, node := range path[:len(path)-1] {
				route := fmt.Sprintf("route add %s/32 via %s", n.address(to), n.addresses[[2]int{path[i+1], node}])
				if !slices.Contains(routes[node], route) {
					routes[node] = append(routes[node], route)
				}
			}
		}
	}
	return routes
}

func batch(node *netns.Namespace, tool string, commands []string) error {
	cmd := exec.Command(tool, "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if _, err := node.Output(cmd); err != nil {
		return fmt.Errorf("%w, in:\n%s", err, strings.Join(commands, "\n"))
	}
	return nil
}
