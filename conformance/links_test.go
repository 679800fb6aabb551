package conformance_test

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func TestADeviceIsSentFramesAsTheyWereCaptured(t *testing.T) {
	plain := synth.Frame{
		Source: netip.MustParseAddrPort("192.0.2.1:4000"), Destination: netip.MustParseAddrPort("192.0.2.2:53"),
		Protocol: traffic.UDP, Payload: 30,
	}.Bytes()
	var at time.Duration
	behind := func(link string) traffic.Record {
		at += time.Second // or the frames would be duplicates
		data := slices.Concat(plain[:12], must.Be(hex.DecodeString(link)), plain[14:])
		return traffic.Record{Time: at, Link: traffic.Ethernet, Data: data, WireLength: len(data)}
	}
	const tag, ipv4 = "81000007", "0800"
	read := []traffic.Record{behind(ipv4), behind(tag + ipv4), behind("88a80001" + tag + ipv4)}
	read = append(read, behind("8847"+"000011ff"), behind("8864"+"11000001003c0021"))
	unread := []traffic.Record{behind(tag + tag + tag + ipv4), behind("91000007" + ipv4), behind("0042aaaa03000000" + ipv4)}
	rawIP := modeltest.Pcap([]traffic.Record{{Data: plain[14:], WireLength: len(plain) - 14}})
	rawIP[20] = 101 // the link type
	corpus := corpusOf(t, fstest.MapFS{"ethernet.pcap": {Data: modeltest.Pcap(slices.Concat(read, unread))}, "raw.pcap": {Data: rawIP}})

	compiled := must.Be(compiler.Compile(modeltest.Paper(1), compiler.Options{}))
	for _, target := range []targets.Target{bmv2.Target{}, np5.Target{}, xdp.Target{}, native.Target{}} {
		t.Run(string(target.Name()), func(t *testing.T) {
			skipped, rewritten := len(unread), 1
			switch target.Name() {
			case bundle.XDP:
				xdptest.Require(t)
			case bundle.Native:
				skipped, rewritten = 0, 0
			}
			b := must.Get(bundle.New(t.Context(), target, compiled, bundle.Frame{Slots: 16}))(t)
			r := must.Get(conformance.Verify(t.Context(), b, corpus, conformance.Options{}))(t)
			if !r.Passed || r.Skipped[traffic.NotIP] != skipped || r.Classified != r.Packets-skipped || r.Rewritten != rewritten {
				t.Errorf("%v: %d of %d classified, %d rewritten, skipped %v", r.Err(), r.Classified, r.Packets, r.Rewritten, r.Skipped)
			}
		})
	}
}
