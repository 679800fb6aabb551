//go:build linux

package targets_test

import (
	"bytes"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

const slots = 1024 // so many that no bucket fills

var (
	classes = []string{"dns", "mqtt", "http", "video"}
	drop    = device.Treatment{Drop: true}
	mark    = device.Treatment{Mark: true, DSCP: 46}
)

func rules() device.Config {
	return device.Config{Treatments: map[string]device.Treatment{"dns": drop, "mqtt": mark}}
}

// The cases share a device, as loading one is slow. Each begins with the same model and rules, and no flows.
func TestActionsOnEveryDevice(t *testing.T) {
	eachDevice(t, func(r rig) {
		b := r.build(livetest.Letters(classes...), slots)
		for _, c := range []struct {
			name string
			test func(rig, *bundle.Bundle)
		}{
			{"outcomes", outcomesAreCountedListedAndWatched},
			{"exemptions", exemptionsHoldAtEitherEnd},
			{"observe", observingCountsAndDoesNothing},
			{"steering", steeringIsCounted},
			{"rate", aRateHoldsAClassBack},
			{"tunnels", tunnelsAreJudgedInsideAndMarkedOutside},
			{"flush", flushForgetsAndLosesNothing},
			{"update", aDroppedFlowIsJudgedAfresh},
		} {
			r.Run(c.name, func(t *testing.T) {
				r := r.within(t)
				r.deploy(b, rules())
				must.Get(rollout.Flush(t.Context(), r.Device, ""))(t)
				c.test(r, b)
			})
		}
	})
}

// want sends frames, and checks what becomes of each: '.' is untouched, 'm' marked EF, and 'x' dropped.
func (r rig) want(fates string, frames ...[]byte) {
	r.Helper()
	var want, got [][]byte
	for i, data := range frames {
		if fates[i] == 'm' {
			data = marked(data)
		}
		if fates[i] != 'x' {
			want = append(want, data)
		}
	}
	for _, p := range r.pass(frames...) {
		if got = append(got, p.Data); p.Port != 1 {
			r.Errorf("a frame left by port %d", p.Port)
		}
	}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		r.Errorf("for %q, got\n%x\nwant\n%x", fates, got, want)
	}
}

// marked sets EF in a frame's first IP header, and sums that afresh.
func marked(data []byte) []byte {
	var p traffic.Packet
	p.Decode(traffic.Ethernet, data, len(data))
	data = slices.Clone(data)
	if ip := data[p.OuterOffset:]; ip[0]>>4 == 6 {
		ip[0], ip[1] = 0x6b, 0x80
	} else {
		ip[1], ip[10], ip[11] = 46<<2, 0, 0
		sum := synth.Checksum(ip[:4*(ip[0]&15)])
		ip[10], ip[11] = byte(sum>>8), byte(sum)
	}
	return data
}

// since returns a function that tells what a class's rule has done, and would have done, from now on.
func (r rig) since(class string) func() [2]device.Actions {
	less := func(a, b device.Actions) device.Actions {
		return device.Actions{Marked: a.Marked - b.Marked, Steered: a.Steered - b.Steered,
			Dropped: a.Dropped - b.Dropped}
	}
	before := r.counted(class)
	return func() [2]device.Actions {
		now := r.counted(class)
		return [2]device.Actions{less(now.Acted, before.Acted), less(now.Observed, before.Observed)}
	}
}

func (r rig) equal(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantTold checks what `watch` and `flows` say of the flows of some traffic, as "class: action" by source port.
func (r rig) wantTold(want map[uint16]string, send func()) {
	r.Helper()
	watched, listed := map[uint16]string{}, map[uint16]string{}
	verdicts, flows := r.watch(send), r.flows()
	for port := range want {
		v, f := verdicts[port], flows[port]
		watched[port], listed[port] = v.Class+": "+v.Action, f.Class+": "+f.Action
		if v.Outcome != f.Outcome || v.Settled != f.Settled || v.Source != f.Source || f.Destination != server {
			r.Errorf("watch says %+v, and flows %+v", v, f)
		}
	}
	r.equal("watch", watched, want)
	r.equal("flows", listed, want)
}

func outcomesAreCountedListedAndWatched(r rig, _ *bundle.Bundle) {
	dns, mqtt := r.since("dns"), r.since("mqtt")
	r.wantTold(map[uint16]string{
		1: "dns: drop", 2: "mqtt: dscp 46", 3: "http: count", 4: "dns: none: met mid-stream", 5: "unknown: count",
	}, func() {
		r.want("xx", datagram(1, "dns, which ends long before its window"), datagram(1, "?"))
		r.want("..mm", segment(2, traffic.SYN, ""), segment(2, traffic.ACK, ""),
			segment(2, traffic.ACK, "m"), segment(2, traffic.ACK, "d"))
		r.want("..", datagram(3, "h"), datagram(3, "d"))
		r.want(".", segment(4, traffic.ACK, "d"))
		r.want("..........", slices.Repeat([][]byte{datagram(5, "\x80 like RTP")}, 10)...)
	})
	r.equal("dns", dns(), [2]device.Actions{{Dropped: 2}})
	r.equal("mqtt", mqtt(), [2]device.Actions{{Marked: 2}})
	live := must.Get(r.State(r.Context()))(r).Live.Version
	if f := r.flows()[2]; f.Packets != 4 || f.Version != live || f.Protocol != "tcp" || !f.Settled || f.Quiet > 600 {
		r.Errorf("the connection is listed as %+v", f)
	}
	r.want("m", segment(2, traffic.RST, ""))
	if f, listed := r.flows()[2]; listed {
		r.Errorf("after its end, the connection is listed as %+v", f)
	}
}

func exemptionsHoldAtEitherEnd(r rig, b *bundle.Bundle) {
	config := rules()
	never := []string{"udp port 21-26", "tcp port 27", "203.0.113.64/26", "2001:db8:0:7::/61 port 53", "192.0.2.1:30"}
	for _, text := range never {
		config.Never = append(config.Never, must.Be(traffic.ParseMatch(text)))
	}
	r.deploy(b, config)
	dns := r.since("dns")
	r.wantTold(map[uint16]string{21: "dns: none: exempt", 22: "mqtt: none: exempt", 27: "dns: drop"}, func() {
		r.want("x...x.", datagram(20, "d"), datagram(21, "d"), datagram(22, "m"), datagram(26, "d"),
			datagram(27, "d"), datagram(30, "d"))
	})
	between := func(source, destination string) []byte {
		f := from(0, traffic.UDP, "d")
		f.Source, f.Destination = netip.MustParseAddrPort(source), netip.MustParseAddrPort(destination)
		return f.Bytes()
	}
	r.want("..xxx",
		between("192.0.2.1:1", "203.0.113.127:1"), between("203.0.113.200:1", "203.0.113.64:1"),
		between("192.0.2.1:1", "203.0.113.63:1"), between("192.0.2.1:1", "192.0.2.2:30"),
		between("[::1]:1", "[::cb00:7140]:1"))
	r.want("..xx",
		between("[2001:db8::1]:53", "[2001:db8:1::]:9"), between("[2001:db7::]:9", "[2001:db8:0:7:ffff::1]:53"),
		between("[2001:db8:0:8::1]:53", "[2001:db8:1::]:9"), between("[2001:db8::1]:9", "[2001:db8:1::]:53"))
	r.equal("dns", dns(), [2]device.Actions{{Dropped: 7}})
	if status := must.Get(rollout.Inspect(r.Context(), r.Device, b, &config))(r); status.Drift != nil {
		r.Errorf("the exemptions read back as %q", status.Drift)
	}

	config.Never = []traffic.Match{must.Be(traffic.ParseMatch("port 20"))}
	r.deploy(b, config)
	r.want(".x", datagram(20, "d"), datagram(21, "d"))
}

func observingCountsAndDoesNothing(r rig, b *bundle.Bundle) {
	config := rules()
	config.Policy.Observe = true
	r.deploy(b, config)
	dns, mqtt := r.since("dns"), r.since("mqtt")
	r.wantTold(map[uint16]string{1: "dns: none: would drop", 2: "mqtt: none: would dscp 46"}, func() {
		r.want("...", datagram(1, "d"), datagram(1, "d"), datagram(2, "m"))
	})
	r.deploy(b, rules())
	r.want("xm", datagram(1, "?"), datagram(2, "?"))
	r.equal("dns", dns(), [2]device.Actions{{Dropped: 1}, {Dropped: 2}})
	r.equal("mqtt", mqtt(), [2]device.Actions{{Marked: 1}, {Marked: 1}})
}

func steeringIsCounted(r rig, b *bundle.Bundle) {
	if r.target == bundle.XDP {
		r.Skip("a host has no ports")
	}
	steer := device.Treatment{Steer: true, Port: 5, Mark: true, DSCP: 46}
	r.deploy(b, device.Config{Treatments: map[string]device.Treatment{"http": steer}})
	http := r.since("http")
	out := r.pass(datagram(1, "h"))
	if len(out) != 1 || out[0].Port != 5 || !bytes.Equal(out[0].Data, marked(datagram(1, "h"))) {
		r.Errorf("got %v", out)
	}
	r.equal("http", http(), [2]device.Actions{{Marked: 1, Steered: 1}})
}

// The bound grows with the time that the burst took, so a slow machine cannot fail it.
func aRateHoldsAClassBack(r rig, b *bundle.Bundle) {
	const packets, size, period = 200, 500, time.Microsecond << frame.PeriodBits
	limit := device.LimitOf(200e3)
	config := device.Config{Treatments: map[string]device.Treatment{"video": {Limit: limit, Mark: true, DSCP: 46}}}
	var burst [][]byte
	for i := range uint16(packets) {
		f := from(1+i%2, traffic.UDP, "v")
		f.Payload = size - 28
		burst = append(burst, f.Bytes())
	}
	r.deploy(b, config)
	video, start := r.since("video"), time.Now()
	passed := len(r.pass(burst...))
	least, most := 4*int(limit)/size, (int(time.Since(start)/period)+6)*int(limit)/size+1
	if passed < least || passed > most {
		r.Errorf("%d of %d packets passed, and the rate allows %d to %d", passed, packets, least, most)
	}
	r.equal("video", video(), [2]device.Actions{{Marked: uint64(passed), Dropped: uint64(packets - passed)}})
	r.want(".", datagram(3, "h"))
	bare := from(1, traffic.UDP, "")
	r.want(strings.Repeat("m", packets), slices.Repeat([][]byte{bare.Bytes()}, packets)...)
	time.Sleep(3 * period) // at least, which is all that matters
	r.want("mmm", burst[:3]...)

	config.Policy.Observe = true
	r.deploy(b, config)
	video = r.since("video")
	r.equal("while observing, the packets that pass", len(r.pass(burst...)), packets)
	if got := video(); got[0] != (device.Actions{}) || got[1].Marked+got[1].Dropped != packets {
		r.Errorf("while observing: %+v", got)
	}
}

// A frame changes in its outer IP header alone, which no checksum of a tunnel or of the packet inside covers.
func tunnelsAreJudgedInsideAndMarkedOutside(r rig, _ *bundle.Bundle) {
	end := netip.MustParseAddrPort
	outer4 := synth.Frame{Source: end("203.0.113.1:9"), Destination: end("203.0.113.2:0"), OptionWords: 1}
	outer6 := synth.Frame{Source: end("[2001:db8::1]:9"), Destination: end("[2001:db8::2]:0"), VLANs: 1}
	wrappers := []func([]byte) []byte{synth.PPPoE, func(data []byte) []byte { return synth.MPLS(data, 2) }}
	for _, tunnel := range synth.Tunnels {
		for _, outer := range []synth.Frame{outer4, outer6} {
			wrappers = append(wrappers, func(data []byte) []byte { return tunnel.Wrap(outer, data) })
		}
	}
	for i, wrap := range wrappers {
		port := uint16(100 + 3*i)
		r.want("xm.", wrap(datagram(port, "d")), wrap(datagram(port+1, "m")), wrap(datagram(port+2, "h")))
	}
	skipped := func() uint64 { return must.Get(r.Counters(r.Context()))(r).Skipped[traffic.Tunnel] }
	before := skipped()
	r.want(".", wrappers[2](wrappers[2](datagram(1, "d"))))
	r.equal("tunnels in tunnels", skipped()-before, uint64(1))
}

func flushForgetsAndLosesNothing(r rig, _ *bundle.Bundle) {
	flush := func(class string) int { return len(must.Get(rollout.Flush(r.Context(), r.Device, class))(r).Flows) }
	r.want("xxm", datagram(1, "d"), datagram(2, "d"), datagram(3, "m"))
	r.equal("flows of dns", flush("dns"), 2)
	r.equal("flows left", slices.Collect(maps.Keys(r.flows())), []uint16{3})
	r.want(".m", datagram(1, "h"), datagram(3, "h"))
	r.equal("all flows", flush(""), 2)
	r.want("x.", datagram(1, "d"), datagram(3, "h"))

	var sender sync.WaitGroup
	done := make(chan struct{})
	sender.Go(func() {
		for running := true; running; {
			select {
			case <-done:
				running = false
			default:
				r.want("m.m.", datagram(4, "m"), datagram(5, "h"), datagram(6, "m"), segment(7, traffic.ACK, "h"))
			}
		}
	})
	defer sender.Wait()
	defer close(done)
	for forgotten := 0; forgotten < 12 && !r.Failed(); {
		forgotten += flush("")
	}
}

func aDroppedFlowIsJudgedAfresh(r rig, _ *bundle.Bundle) {
	r.want("xxm", datagram(1, "d is for a poller too"), datagram(2, "d"), datagram(3, "m"))
	r.want(".x", segment(4, traffic.SYN, ""), segment(4, traffic.ACK, "d"))
	corrected := livetest.Letters("http", "dns", "video", "mqtt")
	corrected.Classes = classes // so that d is now mqtt, and h is dns
	result := must.Get(rollout.Update(r.Context(), r.Device, r.build(corrected, slots), rollout.Options{}))(r)
	r.wantTold(map[uint16]string{1: "mqtt: dscp 46", 2: "dns: drop", 4: "mqtt: dscp 46"}, func() {
		r.want("mxmm", datagram(1, "d"), datagram(2, "h"), datagram(3, "h"), segment(4, traffic.ACK, "d"))
	})
	if flows := r.flows(); flows[1].Version != result.Version || flows[3].Version != result.Previous {
		r.Errorf("after the update to version %d: %+v", result.Version, flows)
	}
}

// The model has no settling margin, and calls a flow http until it has seen a payload.
func TestABareHandshakeSettlesNothing(t *testing.T) {
	m := livetest.Letters(classes...)
	m.Decision.Settle, m.Layers[0].Bias[2] = 0, 2
	config := device.Config{Policy: device.Policy{Settle: 1}, Treatments: map[string]device.Treatment{"http": drop}}
	eachDevice(t, func(r rig) {
		r.deploy(r.build(m, slots), config)
		for port, fates := range map[uint16]string{'m': "....", 'h': "..xx"} {
			payload := segment(port, traffic.ACK, string(rune(port)))
			r.want(fates, segment(port, traffic.SYN, ""), segment(port, traffic.ACK, ""), payload,
				segment(port, traffic.ACK, ""))
		}
	})
}

// The verdicts of a random model change from packet to packet, so the last says little of what a device does.
func TestDiffPredictsEveryDroppedPacket(t *testing.T) {
	var frames [][]byte
	var records []traffic.Record
	seen := map[traffic.Key]bool{}
	keyOf := func(data []byte) (p traffic.Packet) { p.Decode(traffic.Ethernet, data, len(data)); return p }
	for _, record := range synth.Traffic(1, 40, 500) {
		// One flow for each key, no pause, and no packet that a reader would take for several.
		if p := keyOf(record.Data); (!p.Opens() || !seen[p.Key]) && p.Length <= 1500 {
			seen[p.Key], record.Time = true, 0
			frames, records = append(frames, record.Data), append(records, record)
		}
	}
	corpus := must.Get(traffic.FindFS(nil, fstest.MapFS{"a.pcap": {Data: modeltest.Pcap(records)}}, "data"))(t)
	config := device.Config{
		Policy: device.Policy{Settle: 3}, Treatments: map[string]device.Treatment{"class0": drop, "unknown": drop},
		Never: []traffic.Match{must.Be(traffic.ParseMatch("192.0.2.3"))},
	}
	eachDevice(t, func(r rig) {
		b := r.build(modeltest.Bytes(1, 8, 3), slots)
		r.deploy(b, config)
		lost, predicted := map[string]int{}, map[string]int{}
		name := func(a, b netip.AddrPort) string {
			return min(a.String(), b.String()) + " " + max(a.String(), b.String())
		}
		for _, data := range frames {
			lost[name(keyOf(data).Key.Ends(false))]++
		}
		for _, p := range r.pass(frames...) {
			lost[name(keyOf(p.Data).Key.Ends(false))]--
		}
		maps.DeleteFunc(lost, func(_ string, packets int) bool { return packets == 0 })
		before, after := rollout.Setup{Bundle: b}, rollout.Setup{Bundle: b, Config: &config}
		for _, f := range must.Get(rollout.Diff(r.Context(), before, after, corpus, -1))(r).Listed {
			if f.NewFrom > 0 {
				predicted[name(f.Source, f.Destination)] = f.Packets - f.NewFrom + 1
			}
		}
		if r.equal("packets lost", lost, predicted); len(lost) < 5 || len(lost) > 35 {
			r.Errorf("%d of 40 flows were hit, which tries too little", len(lost))
		}
	})
}
