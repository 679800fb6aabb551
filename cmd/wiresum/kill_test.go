//go:build linux

package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

var (
	kills    = flag.Int("kills", 5, "how many commands TestKilled kills on each device")
	killSeed = flag.Uint64("kill-seed", 1, "of the moments at which it does")
)

func TestKilledOnP4Runtime(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		d := livetest.Dial(t, sw.Addr(), p4rt.Options{})
		killUnderTraffic(t, d, "bmv2", " --device "+sw.Addr(), func() wire { return switchWire(t, sw) })
	})
}

func TestKilledOnXDP(t *testing.T) {
	if pins := onIsland(t); pins != "" {
		bump := bumpWire(t)
		d := must.Get(xdpdevice.Open(xdpdevice.Options{Interfaces: []string{"left", "right"}, PinDirectory: pins}))(t)
		killUnderTraffic(t, d, "xdp", " --interface left,right --pin-dir "+pins, func() wire { return bump })
	}
}

// A setup is one of a few models, in one of two programs, with one of a few configs.
type setup struct{ program, model, config int }

const setups = 3 // models, and configs

func (s setup) String() string {
	return fmt.Sprintf("bundle%d%d --config %d.yaml", s.program, s.model, s.config)
}

// mark is the DSCP of a flow that begins with a letter. It tells both the model and the config.
func (s setup) mark(letter int) byte { return byte(1 + setups*s.config + (letter+s.model)%setups) }

func writeSetups(t *testing.T, target string) {
	t.Chdir(t.TempDir())
	for i := range setups {
		m := livetest.Letters("abc"[(3-i)%3:][:1], "abc"[(4-i)%3:][:1], "abc"[(5-i)%3:][:1])
		m.Classes = []string{"x", "y", "z"}
		must.Do(t, m.Save("model.json"))
		for program := range 2 {
			wantExit(t, 0, fmt.Sprintf("compile model.json --target %s --slots %d -o bundle%d%d",
				target, 4096<<program, program, i))
		}
		config := fmt.Sprintf("classes: {x: {dscp: %d}, y: {dscp: %d}, z: {dscp: %d}}\nnever: [port %d]\n",
			1+setups*i, 2+setups*i, 3+setups*i, exemptPort)
		must.Do(t, os.WriteFile(fmt.Sprint(i, ".yaml"), []byte(config), 0o600))
	}
}

func killUnderTraffic(t *testing.T, d device.Device, target, on string, connect func() wire) {
	writeSetups(t, target)
	var now setup
	wantExit(t, 0, "deploy "+now.String()+on)
	pass, random := connect(), rand.New(rand.NewPCG(*killSeed, 0))
	courses, ends, packets := map[string]course{}, map[string]int{}, 0
	for round, killed := 0, 0; killed < *kills && !t.Failed(); round++ {
		kind := []string{"update", "rollback", "deploy", "deploy --replace", "update of the config"}[round%5]
		next := setup{now.program, (now.model + 1) % setups, (now.config + 1) % setups}
		switch kind {
		case "rollback": // of the update before
			next.model, next.config = (now.model+setups-1)%setups, now.config
		case "deploy --replace":
			next.program ^= 1
		case "update of the config":
			next.model = now.model
		}
		line := strings.TrimSuffix(kind, " of the config") + " " + next.String() + on
		if kind == "rollback" {
			line = kind + on
		}
		// P4Runtime loads a program empty, and that forwards without marks until it has a model.
		load := markedTraffic{from: now, to: next, port: uint16(1000 + round)}
		load.gap = now.program != next.program && target != "xdp"
		stop, before := load.start(t, pass), banks(t, d)

		step, delay := courses[kind].moment(random)
		if taken, died := runVictim(t, line, step, delay); !died {
			courses[kind] = taken
		} else {
			killed++
			switch after, live := banks(t, d), load.look(); {
			case live == gap:
				ends[kind+": no model"]++
			case live == changed:
				ends[kind+": after the flip"]++
			case after != before:
				ends[kind+": while staging"]++
			default:
				ends[kind+": no new bank"]++
			}
			// A second rollback is refused, which leaves the device as it should be.
			var text strings.Builder
			code := run(t.Context(), strings.Fields(line), &text, &text)
			if code != 0 && (kind != "rollback" || !strings.Contains(text.String(), "holds the later version")) {
				t.Errorf("%s, again: %s", line, &text)
			}
		}
		wantExit(t, 0, "status "+next.String()+on) // which fails on drift
		if load.look() != changed {
			t.Errorf("after %s, traffic does not meet the new setup", line)
		}
		if packets, now = packets+stop(), next; t.Failed() {
			t.Logf("round %d: %s, killed %s after step %d", round, line, delay, step)
		}
	}
	t.Logf("%d packets, and %d commands killed: %v", packets, *kills, ends)
}

// banks returns the banks' headers. Half an installation has none.
func banks(t *testing.T, d device.Device) (headers [2]device.Header) {
	if state, err := d.State(t.Context()); err == nil {
		headers = state.Headers
	}
	return headers
}

// A course is the steps of a command that was not killed, and the time after the last, in which XDP attaches.
type course struct {
	steps int
	tail  time.Duration
}

// moment picks any step, a late one, one around the flip, or the tail. With no course known, it picks none.
func (c course) moment(random *rand.Rand) (step int, delay time.Duration) {
	if c.steps == 0 {
		return 0, 0
	}
	among := []int{c.steps, c.steps / 3, min(c.steps, 3), 0}[random.IntN(4)]
	if among == 0 {
		return c.steps, 1 + time.Duration(random.Float64()*float64(c.tail))
	}
	return c.steps - random.IntN(among), time.Duration(1+random.IntN(1000)) * time.Microsecond >> random.IntN(8)
}

const victimVariable = "WIRESUM_TEST_VICTIM"

// runVictim runs a command in a process that gets SIGKILL some time after one of its steps.
// If the command ends first, it returns its course.
func runVictim(t *testing.T, line string, step int, delay time.Duration) (c course, killed bool) {
	victim := exec.Command(must.Get(os.Executable())(t), "-test.run=^TestVictim$")
	victim.Env = append(os.Environ(), fmt.Sprintf("%s=%d %d %q", victimVariable, step, int64(delay), line))
	output, err := victim.CombinedOutput()
	if victim.ProcessState != nil && victim.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return c, true
	}
	if _, errScan := fmt.Sscan(string(output), &c.steps, &c.tail); err != nil || errScan != nil {
		t.Errorf("%s: %v\n%s", line, err, output)
	}
	return c, false
}

func TestVictim(t *testing.T) {
	ctx, line := &doomed{Context: context.Background()}, ""
	if _, err := fmt.Sscanf(os.Getenv(victimVariable), "%d %d %q", &ctx.step, &ctx.delay, &line); err != nil {
		t.Skip("this is the process that TestKilled starts")
	}
	if code := run(ctx, strings.Fields(line), io.Discard, os.Stderr); code != 0 {
		t.Fatal("exit code", code)
	}
	fmt.Println(ctx.steps.Load(), time.Now().UnixNano()-ctx.last.Load())
}

// doomed counts how often it is consulted, as it is for every call to a device, and
// hardly at all before. So moments that are chosen by that count lie among the calls.
type doomed struct {
	context.Context
	step, delay int64
	steps, last atomic.Int64
}

func (d *doomed) Err() error            { d.count(); return nil }
func (d *doomed) Done() <-chan struct{} { d.count(); return nil }

// count leaves the signal to a timer of the kernel, which is punctual however busy the process is.
func (d *doomed) count() {
	if d.last.Store(time.Now().UnixNano()); d.steps.Add(1) != d.step {
		return
	}
	event := struct {
		value  uintptr
		signal int32
		_      [64]byte
	}{signal: int32(syscall.SIGKILL)}
	var timer int32
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(d.delay)}
	_, _, errCreate := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	_, _, errSet := unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	if errCreate != 0 || errSet != 0 {
		panic(fmt.Sprint(errCreate, errSet))
	}
}
