package traffic_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/traffic"
)

func TestParseMatch(t *testing.T) {
	for text, want := range map[string]string{
		"53": "port 53", "UDP/53": "udp port 53", "tcp and port 80-90": "tcp port 80-90", "host 192.0.2.1": "192.0.2.1/32",
		"192.0.2.77/24 udp": "udp 192.0.2.0/24", "[2001:db8::1]:443": "2001:db8::1/128 port 443", "port=22": "port 22",
		"": "names no", "53 54": "names two", "tcp udp": "names two", "icmp": `"icmp" is not`, "90-80": "is not", "65536": "is not",
	} {
		m, err := traffic.ParseMatch(text)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && m.String() != want {
			t.Errorf("%q gives %q, %v; want %s", text, m, err, want)
		}
	}
}

func FuzzParseMatch(f *testing.F) {
	f.Add("udp 192.0.2.0/24 port 5060-5070")
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := traffic.ParseMatch(text); err == nil {
			if again, err := traffic.ParseMatch(m.String()); err != nil || again != m {
				t.Errorf("%q reads as %q, and that as %q, %v", text, m, again, err)
			}
		}
	})
}

func TestPatternsSelectWhatTheMatchDoes(t *testing.T) {
	address := rapid.Custom(func(t *rapid.T) netip.Addr {
		a, b := rapid.ByteMax(3).Draw(t, "a"), rapid.ByteMax(3).Draw(t, "b")
		return rapid.SampledFrom([]netip.Addr{netip.AddrFrom4([4]byte{a, 0, 0, b}), netip.AddrFrom16([16]byte{0: a, 15: b})}).Draw(t, "address")
	})
	port := rapid.OneOf(rapid.Uint16Max(9), rapid.Uint16())
	rapid.Check(t, func(t *rapid.T) {
		ports, base := []uint16{port.Draw(t, "first"), port.Draw(t, "last")}, address.Draw(t, "network")
		network, _ := base.Prefix(rapid.IntRange(-1, base.BitLen()).Draw(t, "bits"))
		m := traffic.Match{
			Network: network, FirstPort: slices.Min(ports), LastPort: slices.Max(ports),
			Protocol: rapid.SampledFrom([]traffic.Protocol{0, traffic.TCP, traffic.UDP}).Draw(t, "protocol"),
		}
		from := address.Draw(t, "from")
		to := address.Filter(func(a netip.Addr) bool { return a.Is4() == from.Is4() }).Draw(t, "to")
		key := decode(traffic.Ethernet, datagram(netip.AddrPortFrom(from, port.Draw(t, "source")), netip.AddrPortFrom(to, 5))).Key
		selected := false
		for _, part := range m.Aligned() {
			for _, p := range part.Patterns() {
				if p.Match() != part {
					t.Fatalf("%v reads back as %v", part, p.Match())
				}
				masked := key.Append(nil)
				for i, mask := range p.Mask.Append(nil) {
					masked[i] &= mask
				}
				selected = selected || slices.Equal(masked, p.Value.Append(nil))
			}
		}
		if selected != m.Holds(key) {
			t.Fatalf("the patterns of %v give %t for %v", m, selected, key)
		}
	})
}
