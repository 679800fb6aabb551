package traffic

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// endings sends packets such as "5 1 S": a second, a port, and TCP flags or U for UDP. A d is
// payload, a lower-case flag comes from the server, and port 0 is a tick. It returns "port:packets@second" for each flow.
func endings(script string) (ended []string) {
	var second, port int
	s := Splitter{End: func(f *OpenFlow) { ended = append(ended, fmt.Sprintf("%d:%d@%d", f.Key.LowPort, f.Packets, second)) }}
	for line := range strings.SplitSeq(script, ",") {
		var letters string
		_, _ = fmt.Sscan(line, &second, &port, &letters)
		p := Packet{Key: Key{LowPort: uint16(port), Protocol: TCP}, FromHigh: letters == "f", Payload: bit(letters == "d")}
		p.Flags = map[string]uint8{"S": SYN, "A": ACK, "d": ACK, "F": FIN | ACK, "f": FIN | ACK, "R": RST}[letters]
		if letters == "U" {
			p.Key.Protocol = UDP
		}
		if at := time.Duration(second) * time.Second; port == 0 {
			s.Tick(at)
		} else {
			s.Split(at, &p)
		}
	}
	second = -1
	s.Finish()
	return ended
}

func TestWhenFlowsEnd(t *testing.T) {
	for name, test := range map[string]struct{ script, want string }{
		"UDP after the timeout":     {"0 1 U, 60 1 U, 121 1 U", "1:2@121 1:1@-1"},
		"a quiet connection stays":  {"0 1 S, 0 1 A, 0 1 d, 900 2 U, 901 1 d", "1:4@-1 2:1@-1"},
		"live, a scan does not":     {"0 1 S, 0 2 S, 0 2 A, 100 0 -", "1:1@100 2:2@-1"},
		"a retried handshake":       {"0 1 S, 3 1 S, 3 1 d", "1:3@-1"},
		"a late ACK opens nothing":  {"0 1 S, 0 1 d, 1 1 F, 1 1 f, 200 1 A", "1:5@-1"},
		"a SYN takes the key":       {"0 1 S, 0 1 d, 1 1 S", "1:2@1 1:1@-1"},
		"live, soon after the FINs": {"0 1 S, 0 1 d, 1 1 F, 2 0 -, 3 1 f, 3 0 -, 4 0 -, 5 1 A, 6 0 -", "1:4@4"},
		"live, data after a reset":  {"0 1 S, 0 1 R, 1 0 -, 2 1 d", "1:2@1 1:1@-1"},
		"live, UDP without packets": {"0 1 U, 60 0 -, 61 0 -", "1:1@61"},
	} {
		if got := strings.Join(endings(test.script), " "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestTheSplitterHoldsOnlyOpenFlows(t *testing.T) {
	const flows, perSecond = 100_000, 10
	ended := 0
	s := Splitter{End: func(*OpenFlow) { ended++ }}
	for i := range flows {
		f := s.Split(time.Duration(i)*time.Second/perSecond, &Packet{Key: Key{Low: Address{Lower: uint64(i)}, Protocol: UDP}})
		if f.Index > 2*smallTable || f.Number != i+1 {
			t.Fatalf("flow %d has the number %d and the index %d", i+1, f.Number, f.Index)
		}
	}
	if s.Finish(); ended != flows {
		t.Errorf("%d flows ended", ended)
	}
}

func TestASampleIsEvenOverClassesAndCaptures(t *testing.T) {
	s := newEvenSample(3, 900)
	for capture, c := range []struct{ class, flows int }{{0, 50_000}, {0, 100}, {1, 100}, {0, 9000}, {2, 2000}} {
		for number := range c.flows {
			s.offer(&Flow{Number: number}, c.class, capture)
		}
	}
	kept, late := make([]int, 5), 0
	for _, sample := range s.samples() {
		if kept[sample.Capture]++; sample.Capture == 0 && sample.Number >= 25_000 {
			late++
		}
	}
	if !slices.Equal(kept, []int{150, 100, 100, 150, 400}) || late < 55 || late > 95 {
		t.Errorf("kept %v, and %d from the second half of the first", kept, late)
	}
}
