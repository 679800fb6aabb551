package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/wiresum/wiresum/internal/csvin"
)

// maxLabels bounds the distinct labels of a file, which is past that when the wrong column is read.
const maxLabels = 1024

// labelSpellings has the names of the columns in wiresum's own tables, and in those
// of CICFlowMeter, Argus, Zeek, nfdump, NFStream, NetFlow exporters and tshark.
var labelSpellings = [...][]string{
	{"source", "src ip", "source ip", "src addr", "source address", "src", "saddr", "sa", "id.orig_h", "ipv4_src_addr", "ip.src"},
	{"source_port", "src port", "sport", "sp", "id.orig_p", "l4_src_port"},
	{"destination", "dst ip", "destination ip", "dest ip", "dst addr", "destination address", "dst", "daddr", "da", "id.resp_h", "ipv4_dst_addr", "ip.dst"},
	{"destination_port", "dst port", "dest port", "dport", "dsport", "dp", "id.resp_p", "l4_dst_port"},
	{"protocol", "proto", "pr", "ip.proto"},
	{"class", "label", "category", "application_name"},
}

type labelKey struct {
	file string // a capture's base name, or "" for all
	Key
}

// ReadLabels labels flows by a CSV file, in place of the folders. A row has a
// 5-tuple, in either direction, a class and, optionally, the file of a capture.
// A flow has no label if its rows disagree.
func (c *Corpus) ReadLabels(path string) error {
	table, err := csvin.Open(path)
	if err != nil {
		return err
	}
	defer table.Close()
	var columns [len(labelSpellings)]int
	for i, names := range labelSpellings {
		if columns[i], err = table.Column(names...); err != nil {
			return err
		}
	}
	l := &labelReader{table: table, columns: columns, file: -1, labels: map[labelKey]string{}, classes: map[string]string{}}
	if table.Has("file") {
		if l.file, err = table.Column("file"); err != nil {
			return err
		}
	}
	for table.Next() {
		if err := l.add(); err != nil {
			return err
		}
	}
	if err := table.Err(); err != nil {
		return err
	}
	if len(l.labels) == 0 {
		return fmt.Errorf("%s: no row labels a TCP or UDP flow", path)
	}
	if l.disputed > 0 {
		c.warnf("%s: %d 5-tuples have more than one class, first on line %d; their flows get no label", path, l.disputed, l.firstDispute)
	}
	c.Classes, c.emptyClasses, c.labelFile = slices.Sorted(maps.Keys(l.classes)), nil, path
	for i := range c.Captures {
		c.Captures[i].Class, c.Captures[i].labels = "", l.labels
	}
	return nil
}

// ClassOf returns the label of a flow in the capture, or "".
func (c Capture) ClassOf(key Key) string {
	if c.labels == nil {
		return c.Class
	}
	if class, ok := c.labels[labelKey{baseName(c.Name), key}]; ok {
		return class
	}
	return c.labels[labelKey{Key: key}]
}

// baseName also takes the paths of Windows.
func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

type labelReader struct {
	table   *csvin.Reader
	columns [len(labelSpellings)]int
	file    int

	labels                 map[labelKey]string
	classes                map[string]string // one copy of each name
	disputed, firstDispute int
}

func (l *labelReader) add() error {
	const source, destination, protocol, class = 0, 2, 4, 5
	p, name := protocols[strings.ToLower(strings.TrimSuffix(l.table.Text(l.columns[protocol]), ".0"))], l.table.Text(l.columns[class])
	if p == 0 || name == "" {
		return nil // such rows have no ports, or say nothing
	}
	from, err := l.end(source)
	if err != nil {
		return err
	}
	to, err := l.end(destination)
	if err != nil {
		return err
	}
	if from.Addr().Is6() != to.Addr().Is6() {
		return l.table.Errorf("one address is IPv4 and the other IPv6")
	}
	if _, known := l.classes[name]; !known {
		if len(l.classes) == maxLabels {
			return l.table.CellError(l.columns[class], fmt.Sprintf("is one class more than the limit of %d", maxLabels))
		}
		if name, err = l.table.Name(l.columns[class]); err != nil {
			return err
		}
		l.classes[name] = name
	}
	key := labelKey{Key: keyOf(p, from, to)}
	if l.file >= 0 {
		key.file = unique.Make(baseName(l.table.Text(l.file))).Value()
	}
	switch before, seen := l.labels[key]; {
	case !seen:
		l.labels[key] = l.classes[name]
	case before != name && before != "":
		l.labels[key], l.disputed, l.firstDispute = "", l.disputed+1, cmp.Or(l.firstDispute, l.table.Line())
	}
	return nil
}

var protocols = map[string]Protocol{"tcp": TCP, "6": TCP, "udp": UDP, "17": UDP}

// end reads an address, and the port that follows it in labelSpellings.
func (l *labelReader) end(which int) (netip.AddrPort, error) {
	address, err := netip.ParseAddr(l.table.Text(l.columns[which]))
	if err != nil {
		return netip.AddrPort{}, l.table.CellError(l.columns[which], "is not an IP address")
	}
	column := l.columns[which+1]
	if text := l.table.Text(column); strings.HasPrefix(text, "0x") { // as Argus writes some
		if port, err := strconv.ParseUint(text, 0, 16); err == nil {
			return netip.AddrPortFrom(address.WithZone(""), uint16(port)), nil
		}
	}
	port, err := l.table.Whole(column, math.MaxUint16)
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
	return Key{Low: address(low), High: address(high), LowPort: low.Port(), HighPort: high.Port(), Protocol: p, IPv6: low.Addr().Is6()}
}
