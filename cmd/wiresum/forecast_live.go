package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/runtime/outlook"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

func (f *forecastFlags) runStream(ctx context.Context, c *console, input io.Reader) error {
	// A read of standard input cannot be interrupted, but one of a pipe can.
	rows, feed := io.Pipe()
	defer rows.Close()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(feed, input)
		feed.CloseWithError(err)
	}()
	cursor := f.cursor()
	stream, err := series.NewStream(rows, "standard input", f.series.Options, cursor)
	if err != nil {
		return err
	}
	forecaster, err := f.forecaster("standard input", stream.Ports())
	if err != nil {
		return err
	}
	forecaster.Cursor = cursor
	answer, warned := streamPrinter(c, forecaster), 0
	for err == nil {
		var steps []series.Step
		if steps, err = stream.Next(); err == nil {
			err = errors.Join(answer(steps), f.checkpoint(forecaster))
		}
		for _, note := range stream.Notes()[warned:] { // the first of each kind
			c.warn(note.String())
			warned++
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		err = nil
	}
	for _, note := range stream.Notes() {
		if note.Line > 0 && note.Count > 1 {
			c.warn("in all, " + note.String())
		}
	}
	_, errSave := f.save(forecaster)
	return errors.Join(err, errSave)
}

// streamPrinter returns a function that observes a row's steps, and prints one line.
func streamPrinter(c *console, forecaster *forecast.Forecaster) func([]series.Step) error {
	columns := forecaster.Columns()
	table := csvout.New(c.out, columns...)
	return func(steps []series.Step) error {
		forecasts, err := forecaster.ObserveSteps(steps)
		if err != nil {
			return err
		}
		if !c.json {
			for _, value := range forecasts {
				table.Float(value)
			}
			return errors.Join(table.EndRow(), table.Flush())
		}
		line := struct {
			Trained   bool               `json:"trained"`
			Forecasts map[string]float64 `json:"forecasts"`
		}{forecaster.Trained(), map[string]float64{}}
		for i, value := range forecasts {
			if !math.IsNaN(value) {
				line.Forecasts[columns[i]] = value
			}
		}
		return json.NewEncoder(c.out).Encode(line)
	}
}

type liveFlags struct {
	connection                connectionFlags
	address, counter, metrics string
	packets, quiet            bool
	interval                  time.Duration

	polls   int
	failure string // of the last poll
}

func (f *liveFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.address, "device", "", "forecast the port counters of the switch at `HOST:PORT`")
	flags.StringVar(&f.counter, "counter", "", "`NAME` of its counter that is indexed by port (default: the only one, or sent)")
	flags.BoolVar(&f.packets, "packets", false, "forecast its packets, and not its bytes")
	flags.DurationVar(&f.interval, "interval", time.Second, "time between two polls")
	flags.StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics on `HOST:PORT`, at /metrics")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no polls")
	f.connection.register(cmd)
	cobra.CheckErr(errors.Join(flags.MarkHidden("election-id"), flags.MarkHidden("take-primary"))) // it never writes
}

func (f *forecastFlags) runLive(ctx context.Context, c *console) error {
	client, err := f.live.connection.dial(f.live.address)
	if err != nil {
		return err
	}
	defer client.Close()
	loop := &outlook.Loop{Device: client.Name(), Interval: f.live.interval}
	if loop.Counter, err = client.FindCounter(ctx, f.live.counter, f.live.packets); err != nil {
		return fmt.Errorf("%s: %w", client.Name(), err)
	}
	ports, err := outlook.Ports(loop.Counter)
	if err != nil {
		return err
	}
	if loop.Forecaster, err = f.forecaster(loop.Counter.Name, ports); err != nil {
		return err
	}
	if f.live.metrics != "" {
		server, err := serveMetrics(c, f.live.metrics, loop)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = loop.Run(ctx, func(poll *outlook.Poll) error {
		if f.live.polls++; f.live.polls == f.series.Rows {
			stop()
		}
		return errors.Join(f.live.print(c, poll), f.checkpoint(loop.Forecaster))
	})
	if f.live.polls == 0 {
		return err
	}
	_, errSave := f.save(loop.Forecaster)
	return errors.Join(err, errSave)
}

// print has fixed columns, since rows to come cannot be measured.
func (f *liveFlags) print(c *console, poll *outlook.Poll) (err error) {
	if poll.Failure != "" && f.failure == "" {
		c.warn(f.address + " is down, and being retried: " + poll.Failure)
	}
	f.failure = poll.Failure
	for _, note := range poll.Notes {
		c.warn(note.String())
	}
	if f.quiet {
		return nil
	}
	if c.json {
		return json.NewEncoder(c.out).Encode(poll)
	}
	const row = "%-12s  %5s  %14s  %14s%s\n"
	if f.polls == 1 {
		_, err = fmt.Fprintf(c.out, row, "time", "port", poll.Unit+"/s", "forecast", "")
	}
	for _, port := range poll.Ports {
		rate, remark := "", "  (in training)"
		if port.Rate != nil {
			rate = amount(*port.Rate)
		}
		if poll.Trained {
			remark = ""
		}
		_, err = fmt.Fprintf(c.out, row, poll.Time.Format("15:04:05.000"), port.Port, rate, amount(port.Forecast), remark)
	}
	return err
}
