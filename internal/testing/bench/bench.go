// Package bench has the load and the timing that benchmarks share.
package bench

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// The load of the per-packet benchmarks: whole windows of many flows at once.
const (
	Flows   = 4096
	Packets = Flows * model.DefaultWindow
	Rounds  = 9 // in which the contestants take turns; the best counts
)

// Packet has the layout of paper_loop.c's.
type Packet struct {
	Flow        uint32
	Size, First uint16
}

// Load returns a window of each flow, in random order.
func Load() []Packet {
	random := rand.New(rand.NewPCG(1, 1))
	packets, seen := make([]Packet, Packets), make([]bool, Flows)
	for i, n := range random.Perm(Packets) {
		flow := n % Flows
		// Mostly small, as on the Internet of Things, and at times in every bin.
		packets[i] = Packet{Flow: uint32(flow), Size: uint16(74 + random.IntN([]int{1, 60, 300, 1600}[random.IntN(4)]))}
		if !seen[flow] {
			packets[i].First, seen[flow] = 1, true
		}
	}
	return packets
}

// Frame gives each flow its own ends. A quarter are UDP, and an eighth IPv6.
func (p Packet) Frame(reply bool) synth.Frame {
	client, server := netip.AddrFrom4([4]byte{10, byte(p.Flow >> 16), byte(p.Flow >> 8), byte(p.Flow)}), netip.AddrFrom4([4]byte{192, 0, 2, 1})
	if p.Flow%8 == 1 {
		client = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 13: byte(p.Flow >> 16), byte(p.Flow >> 8), byte(p.Flow)})
		server = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 1})
	}
	f := synth.Frame{
		Source: netip.AddrPortFrom(client, uint16(32768+p.Flow%28000)), Destination: netip.AddrPortFrom(server, 1883),
		Protocol: traffic.TCP, Flags: traffic.ACK, Payload: int(p.Size) - 74,
	}
	switch {
	case p.Flow%4 == 0:
		f.Protocol = traffic.UDP
	case p.First == 1:
		f.Flags, f.Payload = traffic.SYN, 0
	}
	if reply && p.First == 0 {
		f.Source, f.Destination = f.Destination, f.Source
	}
	return f
}

// Compile compiles a model with the default options.
func Compile(b *testing.B, m *model.Model) *compiler.Compiled {
	compiled, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return compiled
}

// FastestPass returns the least CPU time that one of some passes takes.
func FastestPass(b *testing.B, passes int, pass func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	now := func() time.Duration {
		var t unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t); err != nil {
			b.Fatal(err)
		}
		return time.Duration(t.Nano())
	}
	best := time.Duration(math.MaxInt64)
	for range passes {
		start := now()
		pass()
		best = min(best, now()-start)
	}
	return best
}

// TakeTurns returns each contestant's best time, in nanoseconds per packet.
func TakeTurns(b *testing.B, rounds, packets int, contestants ...func() time.Duration) []float64 {
	best := make([]float64, len(contestants))
	for b.Loop() {
		for range rounds {
			for i, run := range contestants {
				if took := float64(run()) / float64(packets); best[i] == 0 || took < best[i] {
					best[i] = took
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	return best
}

// CPUTime returns the processor time that a server's own process has used, or 0 if it runs in this one.
func CPUTime(server device.Server) (time.Duration, error) {
	process, ok := server.(interface{ PID() int })
	if !ok {
		return 0, nil
	}
	const schedulerClock = 2 // with the id, what clock_getcpuclockid(3) returns
	var t unix.Timespec
	err := unix.ClockGettime(int32(^process.PID()<<3|schedulerClock), &t)
	return time.Duration(t.Nano()), err
}
