//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiresum/wiresum/internal/netns"
)

// jobTimeout is far longer than any plan: a job that reaches it has hung.
const jobTimeout = 90 * time.Second

// seconds is a duration as scripts and command lines take it.
type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// A job is one client process. The jobs of a run overlap.
type job struct {
	args     []string
	input    []chunk
	delay    seconds // before it starts
	lifetime seconds // if not 0, it is killed after this long, and that is no failure
	refused  bool    // the plan is for it to fail
}

// A chunk is written to a job's standard input after a pause.
type chunk struct {
	pause seconds
	text  string
}

// command makes a job of words, each printed as by fmt.Sprint.
func command(words ...any) job {
	return job{}.with(words...)
}

func (j job) with(words ...any) job {
	j.args = slices.Clone(j.args)
	for _, word := range words {
		j.args = append(j.args, fmt.Sprint(word))
	}
	return j
}

// when is with, if the condition holds.
func (j job) when(condition bool, words ...any) job {
	if condition {
		return j.with(words...)
	}
	return j
}

// scripted plans one job: a script that reads its sessions as JSON and plays
// them all at once through a client library.
func scripted[Session any](sessions func(*run) []Session, interpreter, script string) func(*run) []job {
	return func(r *run) []job {
		j := command(interpreter, script, r.server())
		j.input = []chunk{{text: asJSON(sessions(r))}}
		return []job{j}
	}
}

// mix plans n jobs, taking the kinds in turn.
func mix(n int, kinds ...func(*run) job) func(*run) []job {
	return func(r *run) []job {
		jobs := make([]job, n)
		for i := range jobs {
			jobs[i] = kinds[i%len(kinds)](r)
			jobs[i].delay = r.pause(0, 6)
		}
		return jobs
	}
}

func (l *lab) runJobs(ctx context.Context, host *netns.Namespace, jobs []job) error {
	failures := make([]error, len(jobs))
	var group sync.WaitGroup
	for i, j := range jobs {
		group.Go(func() { failures[i] = l.runJob(ctx, host, j) })
	}
	group.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(failures...)
}

func (l *lab) runJob(ctx context.Context, host *netns.Namespace, j job) error {
	time.Sleep(j.delay.duration())
	limit := jobTimeout
	if j.lifetime > 0 {
		limit = j.lifetime.duration()
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	cmd := l.command(ctx, j.args)
	var input []io.Reader
	for _, c := range j.input {
		input = append(input, silence(c.pause), strings.NewReader(c.text))
	}
	cmd.Stdin = io.MultiReader(input...)
	_, err := host.Output(cmd)
	if j.refused || j.lifetime > 0 && ctx.Err() != nil {
		return nil
	}
	return err
}

// silence is an empty reader that takes its time.
type silence seconds

func (s silence) Read([]byte) (int, error) {
	time.Sleep(seconds(s).duration())
	return 0, io.EOF
}
