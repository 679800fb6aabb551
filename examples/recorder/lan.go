//go:build linux

package main

import (
	"fmt"
	"strings"
)

// The jobs here are the small UDP flows that fill a local network. They are
// of the class "other", and the ones most easily taken for CoAP.

// zoneNames is how many names the resolver knows.
const zoneNames = 400

// zoneName is the same at the site and at every client.
func zoneName(i int) string {
	return hostName(newDice(uint64(i), "zone"))
}

func hostName(d dice) string {
	labels := strings.ReplaceAll(d.path(".", 3), "_", "-")
	return labels + pick(d, "", "", ".api", ".cdn", "."+d.word()) + pick(d, ".test", ".example", ".example.com")
}

// zone is dnsmasq's configuration for names that resolve as those of the
// Internet do: often through aliases, and often to several addresses.
func zone() string {
	d := newDice(0, "answers")
	var conf strings.Builder
	conf.WriteString("no-resolv\nno-hosts\npid-file=\n")
	conf.WriteString("auth-server=ns1.example.com\nauth-zone=example.com\nlocal=/test/example/\n")
	defined := map[string]bool{}
	for i := range zoneNames {
		name := zoneName(i)
		if defined[name] {
			continue
		}
		defined[name] = true
		for range pick(d, 0, 0, 1, 1, 2, 3) {
			target := d.hex(d.size(4, 14)) + "." + hostName(d)
			fmt.Fprintf(&conf, "cname=%s,%s\n", name, target)
			name = target
		}
		for host := range pick(d, 1, 1, 1, 2, 2, 4, 6, 8) {
			fmt.Fprintf(&conf, "host-record=%s,192.0.2.%d,2001:db8::%[2]d\n", name, host+1)
		}
	}
	return conf.String()
}

// lookup asks once, as the stub resolver of a phone or a desktop does.
func lookup(r *run) job {
	return command("dig", "@"+r.server(), pick(r.dice, "+noedns", "+noedns", "+noedns", "+nocookie"),
		zoneName(r.IntN(zoneNames)), pick(r.dice, "A", "A", "A", "AAAA", "HTTPS"))
}

// multicastQuery is mDNS or LLMNR that nobody answers. It stays on the run's link.
func multicastQuery(r *run) job {
	port, group, name := 5353, "224.0.0.251", "_"+r.word()+"._tcp.local"
	if r.link.ipv6 {
		group = "ff02::fb%eth0"
	}
	if r.chance(0.5) {
		port, group, name = 5355, "224.0.0.252", strings.ReplaceAll(r.identifier(), "_", "-")
		if r.link.ipv6 {
			group = "ff02::1:3%eth0"
		}
	}
	j := command("dig", "-b", r.address(2).Addr(), "@"+group, "-p", port, "+noedns", "+norecurse", "+timeout=1",
		fmt.Sprint("+tries=", r.size(1, 2)), name, "A")
	j.refused = true
	return j
}

// announce probes for a service's name with mDNS, announces it and withdraws it.
func announce(r *run) job {
	j := command(python, "other_clients.py", "zeroconf", r.address(2).Addr())
	j.input = several(r.size(1, 3), func() chunk {
		return chunk{text: fmt.Sprintln(r.identifier(), pick(r.dice, "http", "ipp", "hap", "airplay"),
			r.hex(r.size(4, 200)))}
	})
	return j
}

// search is SSDP's, for a gateway that is not there.
func search(r *run) job {
	j := command("upnpc", "-m", "eth0").when(r.link.ipv6, "-6").with("-s")
	j.refused, j.lifetime = true, r.pause(1, 6)
	return j
}

// netbios has no IPv6, where mDNS and LLMNR do its work.
func netbios(r *run) job {
	if r.link.ipv6 {
		return multicastQuery(r)
	}
	j := command("nmblookup", "-s", "/dev/null", pick(r.dice, "-B", "-U"), r.server(), r.word())
	j.refused = true
	return j
}

func traceroute(r *run) job {
	return command("traceroute", "-n", "-q", 1, "-m", 1, r.server(), pick(r.dice, 60, 60, 80, r.size(60, 500)))
}

// stream is a steady flow of datagrams, up or down, as of voice or video.
func stream(r *run) job {
	size := r.size(60, min(1200, r.link.mtu-48))
	j := command("iperf3", "-c", r.server(), "-u", "-l", size, "-b", 8*size*20, "-t", 1).when(r.chance(0.5), "-R")
	j.refused = true // the server takes one client at a time
	return j
}

// healthCheck connects and leaves without a word.
func healthCheck(r *run) job {
	return command("socat", "-u", "OPEN:/dev/null", "TCP:"+r.authority(53))
}
