//go:build linux

package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/internal/netns"
)

// files holds the servers' configuration and the scripts that drive libraries.
//
//go:embed files
var files embed.FS

const (
	parallelRuns = 3 // runs mostly sleep
	startTimeout = 3 * time.Minute
	pollInterval = 200 * time.Millisecond
)

// A lab is a site at work: a scratch directory and the servers' namespace.
type lab struct {
	dir       string
	env       []string
	host      *netns.Namespace
	resources []coapResource
}

// dice chooses what the site serves.
func (s site) dice(seed uint64) dice { return newDice(seed, s.class+"/"+s.name) }

// record starts the site's servers and records the runs against them.
func (s site) record(ctx context.Context, opts options, runs []*run) error {
	l, err := newLab(opts, s.dice(opts.seed))
	if err != nil {
		return err
	}
	defer l.close()
	if err := l.start(ctx, s); err != nil {
		return fmt.Errorf("%s/%s: %w", s.class, s.name, err)
	}

	failures := make([]error, len(runs))
	var group errgroup.Group
	group.SetLimit(parallelRuns)
	for i, r := range runs {
		group.Go(func() error {
			if err := r.record(ctx, l, filepath.Join(opts.out, iotCapture(r.name))); err != nil {
				failures[i] = fmt.Errorf("%s: %w", r.name, err)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(failures...))
}

func newLab(opts options, d dice) (*lab, error) {
	modules, err := filepath.Abs(opts.nodeModules)
	if err != nil {
		return nil, err
	}
	extras, err := filepath.Abs(opts.extras)
	if err != nil {
		return nil, err
	}
	host, err := netns.New()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "wiresum-recorder-")
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	l := &lab{
		dir:  dir,
		host: host,
		// None of the user's proxies, keys or start-up files.
		env: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANG=C.UTF-8", "NODE_PATH=" + modules, "EXTRAS=" + extras,
		},
		resources: coapResources(d),
	}
	if err := l.writeFiles(d); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) close() {
	_ = l.host.Close() // the captures are written, or have failed for a better reason
	_ = os.RemoveAll(l.dir)
}

// writeFiles fills the scratch directory with files/ and with what the servers
// serve.
func (l *lab) writeFiles(d dice) error {
	static, err := fs.Sub(files, "files")
	if err != nil {
		return err
	}
	resources, err := json.Marshal(l.resources)
	if err != nil {
		return err
	}
	errs := []error{
		os.Chmod(l.dir, 0o755), // some servers drop root
		os.CopyFS(l.dir, static),
		os.WriteFile(filepath.Join(l.dir, "resources.json"), resources, 0o644),
		os.WriteFile(filepath.Join(l.dir, "zone.conf"), []byte(zone()), 0o644),
		os.Mkdir(filepath.Join(l.dir, "www"), 0o755),
	}
	for i := range documents {
		errs = append(errs, os.WriteFile(filepath.Join(l.dir, "www", documentName(i)),
			[]byte(d.document(d.size(10, 30_000))), 0o644))
	}
	return errors.Join(errs...)
}

func (l *lab) start(ctx context.Context, s site) error {
	for _, line := range s.setup {
		if _, err := l.host.Output(l.command(ctx, l.split(line))); err != nil {
			return err
		}
	}
	for _, srv := range s.servers {
		if err := l.serve(ctx, srv); err != nil {
			return fmt.Errorf("start %q: %w", srv.command, err)
		}
	}
	if s.populate == nil {
		return nil
	}
	return l.runJobs(ctx, l.host, s.populate(l.resources))
}

func (l *lab) serve(ctx context.Context, srv server) error {
	var output strings.Builder
	cmd := l.command(ctx, l.split(srv.command))
	cmd.Stdout, cmd.Stderr = &output, &output
	process, err := l.host.Start(cmd)
	if err != nil {
		return err
	}
	return await(process, &output, func() bool {
		sockets, err := l.host.Output(exec.Command("ss", "-Hlntu", fmt.Sprintf("sport = :%d", srv.port)))
		return err == nil && len(sockets) > 0
	})
}

// await polls until a process is ready. It reads output only after an exit.
func await(process *netns.Process, output fmt.Stringer, ready func() bool) error {
	timeout := time.After(startTimeout)
	for !ready() {
		select {
		case <-process.Done():
			return errors.Join(fmt.Errorf("exited early: %s", output), process.Wait())
		case <-timeout:
			return fmt.Errorf("not ready after %v", startTimeout)
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (l *lab) split(line string) []string {
	placeholders := strings.NewReplacer("{dir}", l.dir, "{empty}", "", "{space}", " ")
	args := strings.Fields(line)
	for i, arg := range args {
		args[i] = placeholders.Replace(arg)
	}
	return args
}

func (l *lab) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = l.dir, l.env
	cmd.WaitDelay = 2 * time.Second // a child may hold the pipes open
	return cmd
}
