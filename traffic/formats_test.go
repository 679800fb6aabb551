package traffic_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic"
)

// duplicates are the packets that tshark counts, and that repeat an earlier one down to the IPv4 ID and the checksum.
var duplicates = map[string]struct{ tcp, udp int }{
	"derived_many_interfaces.pcapng.gz": {udp: 2}, "pcpp_many_interfaces-1.pcapng": {udp: 2},
	"pcapng/be_test202.pcapng": {udp: 3}, "pcapng/le_test202.pcapng": {udp: 3},
	"pcpp_ip4_fragments.pcap": {udp: 3}, "pcpp_raw_ip.pcap": {udp: 1}, "zeek_q-in-q.pcap": {udp: 2},
	"zeek_nflog-http.pcap": {tcp: 2}, "zeek_vlan-pcp-dei.pcapng": {tcp: 6},
}

// The captures are other people's, and the counts are tshark's.
func TestPublicCapturesAgreeWithTshark(t *testing.T) {
	const dir = "../../shared/data/formats"
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Skip("the public captures are absent:", err)
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")
	if !strings.HasPrefix(rows[0], "file\tpacket_records\ttcp\tudp\t") || len(rows) < 2 {
		t.Fatalf("%d rows under %q", len(rows)-1, rows[0])
	}
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		r := must.Be(traffic.Open(filepath.Join(dir, cells[0])))
		_, s, err := r.ReadFlows(0)
		check(r.Close())
		copies := duplicates[cells[0]]
		s.Packets, s.TCP, s.UDP = s.Packets+s.Duplicates, s.TCP+copies.tcp, s.UDP+copies.udp
		if got, want := fmt.Sprint(s.Packets, s.TCP, s.UDP), strings.Join(cells[1:4], " "); err != nil || r.Cut() || got != want {
			t.Errorf("%s: packets, TCP and UDP are %s, want %s (cut %t, error %v)", cells[0], got, want, r.Cut(), err)
		}
	}
}
