//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/internal/netns"
)

// commandTimeout ends a client that would wait for ever.
const commandTimeout = 40 * time.Second

// A show is a stage at work: its server is up, and a client host is linked to it.
type show struct {
	*lab
	*stage
	client *netns.Namespace
	server int // the process whose private file system the clients share
}

// selected lists the visits that opts asks for.
func (s *stage) selected(opts options) []*visit {
	return slices.DeleteFunc(slices.Clone(s.visits),
		func(v *visit) bool { return !opts.only.MatchString(s.capture(v)) })
}

// record starts the server and records the visits.
func (s *stage) record(ctx context.Context, opts options, visits []*visit) error {
	d := newDice(opts.seed, s.capture(s.visits[0]))
	l, err := newLab(opts, d)
	if err != nil {
		return err
	}
	defer l.close()
	client, err := netns.New()
	if err != nil {
		return err
	}
	defer client.Close()

	sh := &show{lab: l, stage: s, client: client}
	if err := sh.connect(); err != nil {
		return err
	}
	if err := sh.startServer(ctx, &run{dice: d}); err != nil {
		return fmt.Errorf("server %s: %w", s.name, err)
	}
	var failures []error
	for _, v := range visits {
		if err := sh.recordVisit(ctx, opts, v); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.capture(v), err))
		}
	}
	return errors.Join(failures...)
}

// connect links the server, host 1, to the client, host 2, over both IP versions.
func (sh *show) connect() error {
	end := func(n *netns.Namespace, host int) netns.End {
		return netns.End{Namespace: n, Name: "eth0", Addresses: []netip.Prefix{
			netip.MustParsePrefix(fmt.Sprintf("10.0.0.%d/24", host)),
			netip.MustParsePrefix(fmt.Sprintf("fd00::%d/64", host)),
		}}
	}
	// One MTU for all, or it would tell the classes of a small set apart.
	return errors.Join(
		sh.host.Sysctl("net.ipv6.conf.default.accept_dad", "0"),
		sh.client.Sysctl("net.ipv6.conf.default.accept_dad", "0"),
		netns.Veth(end(sh.host, 1), end(sh.client, 2), 1500),
	)
}

// shell runs a script after files/prelude.sh. All that it starts ends with it,
// and none of that can set the clock, as time daemons would.
func (sh *show) shell(ctx context.Context, script string, before ...string) *exec.Cmd {
	cmd := sh.command(ctx, append(before,
		"setpriv", "--bounding-set=-sys_time,-sys_module",
		"unshare", "--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child",
		"bash", "-c", `. ./prelude.sh; eval "$(cat)"`))
	cmd.Stdin = strings.NewReader(script) // a plan can be too long for an argument
	return cmd
}

func (sh *show) startServer(ctx context.Context, r *run) error {
	script := []string{"become_server"}
	for _, line := range sh.script {
		script = append(script, r.expand(line))
	}
	for _, ports := range sh.ports {
		if len(sh.script) > 0 {
			script = append(script, fmt.Sprint("await ", ports[0].high, " || exit"))
		}
	}
	script = append(script, "touch ready", "sleep infinity")

	var output strings.Builder
	cmd := sh.shell(ctx, strings.Join(script, "\n"))
	cmd.Stdout, cmd.Stderr = &output, &output
	process, err := sh.host.Start(cmd)
	if err != nil {
		return err
	}
	sh.server = cmd.Process.Pid
	return await(process, &output, func() bool { _, err := os.Stat(filepath.Join(sh.dir, "ready")); return err == nil })
}

// scripts plans a visit. A client that runs alone gets a new address each time,
// so that a protocol with fixed ports still makes a new flow.
func (s *stage) scripts(r *run, v *visit) []string {
	ports := s.ports[v.class][0]
	scripts := make([]string, v.jobs)
	for i := range scripts {
		host := 2
		if v.parallel == 1 {
			host += i % 250
		}
		scripts[i] = fmt.Sprintf("become_client %d %d %d %d %d\n%s", host, pick(r.dice, 4, 4, 4, 6),
			r.between(ports.low, ports.high), ports.low, ports.high, r.expand(v.commands[i%len(v.commands)]))
	}
	return scripts
}

func (sh *show) recordVisit(ctx context.Context, opts options, v *visit) error {
	name := sh.stage.capture(v)
	scripts := sh.scripts(&run{dice: newDice(opts.seed, name), resources: sh.resources}, v)
	raw := filepath.Join(sh.dir, v.class+"_"+v.client+".pcap")
	var complaints string
	err := sh.lab.capture(ctx, sh.client, raw, func() error {
		complaints = sh.play(ctx, scripts, v.parallel)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	packets, err := readPackets(raw)
	if err != nil {
		return err
	}
	flows := flowsWithPayload(packets, sh.ports[v.class])
	if len(flows) == 0 {
		return fmt.Errorf("no flow has payload%s", complaints)
	}
	packed, flows, err := sh.budget.fit(flows)
	if err != nil {
		return err
	}
	log.Printf("%s: %d flows, %d answered, %d bytes%s", name, len(flows), countAnswered(flows), len(packed), complaints)
	return writeFile(filepath.Join(opts.out, name), packed)
}

// play runs the scripts and describes those that failed. That is no error:
// refused logins and unknown names belong to the traffic.
func (sh *show) play(ctx context.Context, scripts []string, parallel int) (complaints string) {
	var failed atomic.Int32
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, script := range scripts {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, commandTimeout)
			defer cancel()
			cmd := sh.shell(ctx, script, "nsenter", "--mount", "--wd", "--target", strconv.Itoa(sh.server))
			var output strings.Builder
			cmd.Stdout, cmd.Stderr = &output, &output
			process, err := sh.client.Start(cmd)
			if err == nil {
				err = process.Wait()
			}
			if err == nil {
				return nil
			}
			failed.Add(1)
			text := strings.TrimSpace(output.String())
			return fmt.Errorf("%w: %q", err, text[max(len(text)-200, 0):])
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Sprintf("; %d of %d commands failed, the first with %v", failed.Load(), len(scripts), err)
	}
	return ""
}
