package traffic

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/internal/csvin"
	"github.com/wiresum/wiresum/traffic/label"
)

// maxLabels bounds the distinct labels of a file, which is past that when the wrong column is read.
const maxLabels = 1024

// The names of columns in wiresum's own tables, and in those of CICFlowMeter, Argus, Zeek, nfdump, NFStream,
// nDPI, NetFlow exporters and tshark. Earlier ones are preferred.
var (
	sourceNames = []string{
		"source", "src ip", "source ip", "src addr", "source address", "src", "saddr", "sa", "id.orig_h",
		"ipv4_src_addr", "ip.src", "ipv6_src_addr", "ipv6.src", "_ws.col.source", "_ws.col.def_src",
	}
	destinationNames = []string{
		"destination", "dst ip", "destination ip", "dest ip", "dst addr", "destination address", "dst", "daddr", "da",
		"id.resp_h", "ipv4_dst_addr", "ip.dst", "ipv6_dst_addr", "ipv6.dst", "_ws.col.destination", "_ws.col.def_dst",
	}
	sourcePortNames = []string{
		"source_port", "src port", "sport", "sp", "id.orig_p", "l4_src_port", "tcp.srcport", "udp.srcport",
	}
	destinationPortNames = []string{
		"destination_port", "dst port", "dest port", "dport", "dsport", "dp", "id.resp_p", "l4_dst_port",
		"tcp.dstport", "udp.dstport",
	}
	protocolNames = []string{"protocol", "proto", "pr", "ip.proto", "ipv6.nxt"}
	classNames    = append([]string{
		"class", "label", "category", "application_name", "attack_cat", "attack category", "ndpi_proto", "service",
	}, dissectorNames...)
	// dissectorNames are the columns in which tshark names the protocol of each packet.
	dissectorNames = []string{"_ws.col.protocol", "frame.protocols"}
)

// unswColumns are those that matter of the 49 in UNSW-NB15's flow files, which have no header.
var unswColumns = [49]string{
	"srcip", "sport", "dstip", "dsport", "proto", 13: "service", 28: "stime", "ltime", 47: "attack_cat", "label",
}

// labelTable reads the rows of a file of labels.
type labelTable struct {
	*csvin.Reader
	// Each has alternatives, since tshark has a column for each version of IP and each transport.
	source, destination, sourcePort, destinationPort, protocol []int
	tcpPort, udpPort, class, file                              int
	perPacket                                                  bool
	timeColumns

	rows           map[Key][]labelRow
	classes, files names
}

const absent = -1

// names numbers the values of a column.
type names struct {
	values []string
	index  map[string]int32
}

func (n *names) number(value string) int32 {
	i, known := n.index[value]
	if !known {
		if n.index == nil {
			n.index = map[string]int32{}
		}
		i, value = int32(len(n.values)), strings.Clone(value)
		n.index[value], n.values = i, append(n.values, value)
	}
	return i
}

func readLabelTable(path, classColumn string, warnf func(string, ...any)) (*labelTable, error) {
	table, err := csvin.Open(path)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	t := &labelTable{Reader: table, rows: map[Key][]labelRow{}}
	if err := t.findColumns(classColumn); err != nil {
		return nil, err
	}
	t.files.number("")
	for t.Next() {
		if err := t.add(warnf); err != nil {
			return nil, err
		}
	}
	if err := t.Err(); err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf("%s: no row labels a TCP or UDP flow in the column %q", path, t.Columns[t.class])
	}
	return t, nil
}

func (t *labelTable) findColumns(classColumn string) (err error) {
	if len(t.Columns) == len(unswColumns) {
		if _, err := netip.ParseAddr(t.Columns[0]); err == nil {
			t.SupplyHeader(unswColumns[:])
		}
	}
	all := func(required bool, names ...string) (columns []int) {
		for _, name := range names {
			if err == nil && (t.Has(name) || required && !t.Has(names...)) {
				var column int
				column, err = t.Column(name)
				columns = append(columns, column)
			}
		}
		return columns
	}
	first := func(names ...string) int {
		if err != nil || !t.Has(names...) {
			return absent
		}
		var column int
		column, err = t.Column(names...)
		return column
	}
	if t.source = all(true, sourceNames...); err != nil && slices.ContainsFunc(t.Columns, isAddress) {
		return fmt.Errorf("%w; a header is needed, which tshark writes with -E header=y", err)
	}
	t.sourcePort = all(true, sourcePortNames...)
	t.destination, t.destinationPort = all(true, destinationNames...), all(true, destinationPortNames...)
	t.tcpPort, t.udpPort, t.file = first("tcp.srcport"), first("udp.srcport"), first("file")
	t.protocol = all(t.tcpPort == absent && t.udpPort == absent, protocolNames...)
	if err != nil {
		return err
	}
	if classColumn != "" {
		t.class, err = t.Column(classColumn)
	} else if t.class, err = t.Column(classNames...); !t.Has(classNames...) {
		err = fmt.Errorf("%w; name the column of classes with --label-column", err)
	}
	t.perPacket = slices.Contains(all(false, dissectorNames...), t.class)
	t.timeColumns = timeColumns{start: first(startNames...), end: first(endNames...), duration: first(durationNames...)}
	if t.microseconds = t.duration == first("flow duration"); t.perPacket {
		t.start = absent // the packets that name a protocol may come long after their flow began
	}
	return err
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func (t *labelTable) add(warnf func(string, ...any)) error {
	protocol, err := t.readProtocol()
	name := t.className()
	if err != nil || protocol != TCP && protocol != UDP || name == "" || label.IsUnknown(name) {
		return err // such rows have no ports, or say nothing
	}
	if t.perPacket && t.Text(t.choose(t.sourcePort)) == "" {
		return nil // a later fragment
	}
	from, err := t.readEnd(t.choose(t.source), t.choose(t.sourcePort))
	if err != nil {
		return err
	}
	to, err := t.readEnd(t.choose(t.destination), t.choose(t.destinationPort))
	if err != nil {
		return err
	}
	if from.Addr().Is6() != to.Addr().Is6() {
		return t.Errorf("one address is IPv4 and the other IPv6")
	}
	if _, known := t.classes.index[name]; !known {
		if len(t.classes.values) == maxLabels {
			return t.CellError(t.class, fmt.Sprintf("is one class more than the limit of %d", maxLabels))
		} else if _, err := t.Name(t.class); err != nil {
			return err
		}
	}
	row := labelRow{class: t.classes.number(name), line: int32(t.Line()), votes: int32(bit(t.perPacket))}
	if t.file != absent {
		row.file = t.files.number(t.Text(t.file))
	}
	if row.rowTime, err = t.readTime(warnf); err == nil {
		t.keep(keyOf(protocol, from, to), row)
	}
	return err
}

// keep stores a row, unless it only repeats a recent one.
func (t *labelTable) keep(key Key, row labelRow) {
	const recent = 16
	rows := t.rows[key]
	for i := max(0, len(rows)-recent); i < len(rows); i++ {
		if same := &rows[i]; same.class == row.class && same.file == row.file && same.rowTime == row.rowTime {
			same.votes += row.votes
			return
		}
	}
	t.rows[key] = append(rows, row)
}

// choose returns the first of the columns that is filled in, or the very first.
func (t *labelTable) choose(columns []int) int {
	return columns[max(0, slices.IndexFunc(columns, func(column int) bool { return t.Text(column) != "" }))]
}

// innermost takes the last of the values that tshark lists for a packet in a tunnel.
func (t *labelTable) innermost(column int) string {
	text := t.Text(column)
	if !strings.Contains(t.Text(t.choose(t.source)), ",") || t.tcpPort == absent && t.udpPort == absent {
		return text
	}
	return text[strings.LastIndexByte(text, ',')+1:]
}

func (t *labelTable) className() string {
	name := t.Text(t.class)
	if !t.perPacket {
		return name
	}
	// Of "eth:ip:tcp:http:json" or "HTTP/JSON", it is the protocol above the transport that counts.
	if at := max(strings.LastIndex(name+":", ":tcp:"), strings.LastIndex(name+":", ":udp:")); at >= 0 {
		name, _, _ = strings.Cut(name[min(at+len(":tcp:"), len(name)):], ":")
	}
	if name, _, _ = strings.Cut(name, "/"); slices.Contains([]string{"TCP", "UDP", "ICMP", "ICMPv6", "data"}, name) {
		return ""
	}
	return name
}

// readProtocol returns 0 for a row that is about no IP packet, or about a protocol known only by name.
func (t *labelTable) readProtocol() (Protocol, error) {
	const icmp, icmpV6 = "1,", "58,"
	var cell string
	if len(t.protocol) > 0 {
		cell = t.Text(t.choose(t.protocol))
	}
	switch isTshark := t.tcpPort != absent || t.udpPort != absent; {
	case isTshark && (strings.HasPrefix(cell, icmp) || strings.HasPrefix(cell, icmpV6)):
		return 0, nil // the ports are those of the packet that it quotes
	case t.tcpPort != absent && t.Text(t.tcpPort) != "":
		return TCP, nil
	case t.udpPort != absent && t.Text(t.udpPort) != "":
		return UDP, nil
	case isTshark, cell == "" && t.Text(t.choose(t.sourcePort)) == "":
		return 0, nil
	}
	column := t.choose(t.protocol)
	switch name := strings.ToLower(cell); {
	case name == "tcp":
		return TCP, nil
	case name == "udp":
		return UDP, nil
	case otherProtocols[name]:
		return 0, nil
	}
	number, err := t.Whole(column, math.MaxUint8)
	if err != nil {
		return 0, t.CellError(column, "is no IP protocol; write tcp, udp or a protocol's number")
	}
	return Protocol(number), nil
}

func (t *labelTable) readEnd(addressColumn, portColumn int) (netip.AddrPort, error) {
	address, err := netip.ParseAddr(t.innermost(addressColumn))
	if err != nil {
		return netip.AddrPort{}, t.CellError(addressColumn, "is not an IP address")
	}
	text, base := t.innermost(portColumn), 10
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex { // as Argus writes some
		text, base = digits, 16
	}
	if port, err := strconv.ParseUint(text, base, 16); err == nil {
		return netip.AddrPortFrom(address.WithZone(""), uint16(port)), nil
	}
	port, err := t.Whole(portColumn, math.MaxUint16)
	return netip.AddrPortFrom(address.WithZone(""), uint16(port)), err
}

func keyOf(p Protocol, low, high netip.AddrPort) Key {
	if low.Compare(high) > 0 {
		low, high = high, low
	}
	address := func(end netip.AddrPort) Address {
		var b [16]byte
		raw := end.Addr().AsSlice()
		copy(b[len(b)-len(raw):], raw)
		return address16(b[:])
	}
	return Key{
		Low: address(low), High: address(high), LowPort: low.Port(), HighPort: high.Port(),
		Protocol: p, IPv6: low.Addr().Is6(),
	}
}
