package rwnd

import (
	"net/netip"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var testFlow = Flow{netip.MustParseAddrPort("192.0.2.1:40000"), netip.MustParseAddrPort("192.0.2.2:5001")}

func limitedTo(bytes uint32) *Reference {
	return &Reference{Choose: func(State) uint32 { return bytes }, Ports: map[uint32]Port{1: PortOf(100, 0)}}
}

// The promises, stated apart from how the reference keeps them.
func TestWindowsKeepTheirPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scale, mss := rapid.IntRange(0, MaxScale).Draw(t, "scale"), rapid.Int64Range(1, 9000).Draw(t, "mss")
		acked := int64(rapid.Uint32().Draw(t, "first"))
		options := []byte{OptionMSS, 4, byte(mss >> 8), byte(mss), OptionNOP, OptionScale, 3, byte(scale)}
		r := limitedTo(rapid.Uint32Range(1, 1<<20).Draw(t, "limit"))
		offered := rapid.Uint16().Draw(t, "offered")
		edge := acked + int64(r.Window(time.Second, 1, Segment{Flow: testFlow, Flags: SYN | ACK, Acknowledged: uint32(acked), Window: offered, Options: options}))
		for range 30 {
			limit := rapid.Int64Range(1, 1<<22).Draw(t, "limit")
			r.Choose = limitedTo(uint32(limit)).Choose
			news := rapid.Int64Range(0, max(1, edge-acked)).Draw(t, "news")
			acked += news
			own := rapid.Uint16().Draw(t, "window")
			got := r.Window(time.Second, 1, Segment{Flow: testFlow, Flags: ACK, Acknowledged: uint32(acked), Window: own})
			bytes, floor := int64(got)<<scale, max(mss, (edge-acked)>>scale<<scale)
			switch {
			case got > own:
				t.Fatalf("raised %d to %d", own, got)
			case got < own && bytes < floor:
				t.Fatalf("%d bytes is below a segment, or behind the edge, at %d", bytes, floor)
			case got < own && news > 0 && bytes < limit:
				t.Fatalf("%d bytes is below the limit of %d", bytes, limit)
			case bytes >= max(floor, limit)+1<<scale:
				t.Fatalf("%d bytes is more than the limit of %d needs", bytes, limit)
			}
			edge = max(edge, acked+bytes)
		}
	})
}

func TestAPromiseIsUsedUpAtEveryScale(t *testing.T) {
	for scale := range uint8(MaxScale + 1) {
		r := limitedTo(256 << 10)
		r.Window(time.Second, 1, Segment{Flow: testFlow, Flags: SYN | ACK,
			Options: []byte{OptionNOP, OptionScale, 3, scale}})
		var window uint16
		for i := range uint32(200) {
			window = r.Window(time.Second, 1,
				Segment{Flow: testFlow, Flags: ACK, Acknowledged: 1 + 1448*i, Window: 0xffff})
			r.Choose = limitedTo(4 << 10).Choose
		}
		if got, want := int(window)<<scale, max(4<<10, 1<<scale); got != want {
			t.Errorf("at scale %d the window fell to %d, want %d", scale, got, want)
		}
	}
}

func TestScaleComesFromTheHandshake(t *testing.T) {
	scaled := []byte{OptionNOP, OptionScale, 3, 4}
	syn := Segment{Flow: testFlow, Flags: SYN, Options: scaled}
	answer := func(options ...byte) Segment {
		return Segment{Flow: Flow{testFlow.Receiver, testFlow.Sender}, Flags: SYN | ACK, Options: options}
	}
	for name, c := range map[string]struct {
		handshake []Segment
		want      uint16
	}{
		"both scale":      {[]Segment{syn, answer(OptionNOP, OptionScale, 3, 9)}, 4096 >> 4},
		"one declines":    {[]Segment{syn, answer()}, 4096},
		"missed":          {nil, 0xffff},
		"answer missed":   {[]Segment{syn}, 0xffff},
		"answer signed":   {[]Segment{syn, answer(OptionAuthentication, 4, 0, 0)}, 0xffff},
		"broken options":  {[]Segment{syn, answer(30, 9, 0, 0)}, 0xffff},
		"reset meanwhile": {[]Segment{syn, answer(scaled...), {Flow: testFlow, Flags: RST}}, 0xffff},
	} {
		r := limitedTo(4096)
		for _, s := range c.handshake {
			r.Window(time.Second, 1, s)
		}
		if got := r.Window(time.Second, 1, Segment{Flow: testFlow, Flags: ACK, Acknowledged: 100, Window: 0xffff}); got != c.want {
			t.Errorf("%s: the window is %d, want %d", name, got, c.want)
		}
	}
}

func TestLimitsExpire(t *testing.T) {
	r := &Reference{Choose: Table{}.Window, Ports: map[uint32]Port{1: {Beat: 7, Lease: 1e6}}, Limits: map[Flow]uint32{testFlow: 2000}}
	r.Window(time.Second, 1, Segment{Flow: testFlow, Flags: SYN | ACK})
	for i, want := range []uint16{2000, 0xffff} {
		now := 2*time.Second + time.Duration(i-1)*time.Microsecond
		if got := r.Window(now, 1, Segment{Flow: testFlow, Flags: ACK, Acknowledged: uint32(1 + i), Window: 0xffff}); got != want {
			t.Errorf("at %s the window is %d, want %d", now, got, want)
		}
	}
}

func FuzzOptions(f *testing.F) {
	f.Add([]byte{OptionMSS, 4, 5, 180, OptionNOP, OptionScale, 3, 20})
	f.Fuzz(func(t *testing.T, options []byte) {
		if o, ok := readOptions(options); ok && (o.segment == 0 || o.scale > MaxScale) {
			t.Errorf("read %+v", o)
		}
	})
}
