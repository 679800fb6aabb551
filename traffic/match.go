package traffic

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

// Match selects the flows of a transport that have one end in a network and on some ports.
type Match struct {
	Network             netip.Prefix // the zero Prefix is any
	Protocol            Protocol     // 0 is either
	FirstPort, LastPort uint16
}

// ParseMatch reads words such as "udp 192.0.2.0/24 port 5060-5070", in any
// order. Each may be left out. A port may also be written "udp/53" or "192.0.2.1:53".
func ParseMatch(text string) (Match, error) {
	m := Match{LastPort: math.MaxUint16}
	anyPort := m
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		before := m
		if err := m.parseWord(word); err != nil {
			return m, err
		}
		if before.Network.IsValid() && m.Network != before.Network || before.Protocol != 0 && m.Protocol != before.Protocol ||
			before.ports() != anyPort.ports() && m.ports() != before.ports() {
			return m, fmt.Errorf("%q names two networks, transports or ports; give each a rule of its own", text)
		}
	}
	if m == anyPort {
		return m, fmt.Errorf("%q names no network, port or transport", text)
	}
	return m, nil
}

func (m *Match) parseWord(word string) error {
	if end, err := netip.ParseAddrPort(word); err == nil {
		word, m.FirstPort, m.LastPort = end.Addr().String(), end.Port(), end.Port()
	}
	if address, err := netip.ParseAddr(word); err == nil {
		m.Network = netip.PrefixFrom(address, address.BitLen())
		return nil
	}
	if network, err := netip.ParsePrefix(word); err == nil {
		m.Network = network.Masked()
		return nil
	}
	for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '/' || r == '=' || r == ':' }) {
		from, to, _ := strings.Cut(part, "-")
		first, errFirst := strconv.ParseUint(from, 10, 16)
		last, errLast := strconv.ParseUint(cmp.Or(to, from), 10, 16)
		switch {
		case part == "port" || part == "host" || part == "net" || part == "network" || part == "protocol" || part == "and": // as in tcpdump
		case part == TCP.String():
			m.Protocol = TCP
		case part == UDP.String():
			m.Protocol = UDP
		case errFirst == nil && errLast == nil && first <= last:
			m.FirstPort, m.LastPort = uint16(first), uint16(last)
		default:
			return fmt.Errorf("%.60q is not tcp, udp, a port, a range of ports, an address or a network", word)
		}
	}
	return nil
}

func (m Match) ports() string {
	switch {
	case m.FirstPort == m.LastPort:
		return fmt.Sprint("port ", m.FirstPort)
	case m.LastPort-m.FirstPort == math.MaxUint16:
		return ""
	}
	return fmt.Sprintf("port %d-%d", m.FirstPort, m.LastPort)
}

// String returns what ParseMatch reads.
func (m Match) String() string {
	var text string
	if m.Protocol != 0 {
		text = m.Protocol.String()
	}
	if m.Network.IsValid() {
		text += " " + m.Network.String()
	}
	return strings.TrimSpace(text + " " + m.ports())
}

// MarshalText implements encoding.TextMarshaler.
func (m Match) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// Holds reports whether the match selects a flow.
func (m Match) Holds(k Key) bool {
	holds := func(end netip.AddrPort) bool {
		return (!m.Network.IsValid() || m.Network.Contains(end.Addr())) && m.FirstPort <= end.Port() && end.Port() <= m.LastPort
	}
	low, high := k.Ends(false)
	return (m.Protocol == 0 || m.Protocol == k.Protocol) && (holds(low) || holds(high))
}

// Aligned splits a match into those whose ports a mask can select.
func (m Match) Aligned() (parts []Match) {
	for first, last := int(m.FirstPort), int(m.LastPort); first <= last; {
		count := 1 << min(bits.TrailingZeros16(uint16(first)), bits.Len(uint(last-first+1))-1)
		m.FirstPort, m.LastPort = uint16(first), uint16(first+count-1)
		parts, first = append(parts, m), first+count
	}
	return parts
}

// Pattern selects the keys that have the bits of Value wherever Mask has a one.
type Pattern struct{ Value, Mask Key }

// Patterns returns an aligned match as firmware tests it: on the key's low end, and on its high end.
func (m Match) Patterns() [2]Pattern {
	low := Pattern{Key{LowPort: m.FirstPort, Protocol: m.Protocol}, Key{LowPort: ^(m.LastPort - m.FirstPort)}}
	if m.Protocol != 0 {
		low.Mask.Protocol = math.MaxUint8
	}
	if m.Network.IsValid() {
		var address [16]byte
		raw := m.Network.Addr().AsSlice()
		copy(address[len(address)-len(raw):], raw)
		free := 8*len(raw) - m.Network.Bits()
		low.Value.Low, low.Value.IPv6, low.Mask.IPv6 = address16(address[:]), m.Network.Addr().Is6(), true
		low.Mask.Low = Address{math.MaxUint64 << max(0, free-64), math.MaxUint64 << free}
	}
	return [2]Pattern{low, {low.Value.mirrored(), low.Mask.mirrored()}}
}

func (k Key) mirrored() Key {
	k.Low, k.LowPort, k.High, k.HighPort = k.High, k.HighPort, k.Low, k.LowPort
	return k
}

// Match is the inverse of Match.Patterns, for either of them.
func (p Pattern) Match() Match {
	if p.Mask.High != (Address{}) || p.Mask.HighPort != 0 {
		p = Pattern{p.Value.mirrored(), p.Mask.mirrored()}
	}
	m := Match{Protocol: p.Value.Protocol, FirstPort: p.Value.LowPort, LastPort: p.Value.LowPort | ^p.Mask.LowPort}
	if end, _ := p.Value.Ends(false); p.Mask.IPv6 {
		free := bits.OnesCount64(^p.Mask.Low.Upper) + bits.OnesCount64(^p.Mask.Low.Lower)
		m.Network = netip.PrefixFrom(end.Addr(), end.Addr().BitLen()-free)
	}
	return m
}
