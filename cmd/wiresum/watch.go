package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/telemetry"
)

func watchCommand(c *console) *cobra.Command {
	var devices deviceFlags
	var options telemetry.Options
	var printer eventPrinter
	var metrics string
	var collector ipfixFlag
	var sampling samplingFlags
	cmd := &cobra.Command{
		Use:   "watch --device HOST:PORT",
		Short: "Show verdicts as they come, and serve Prometheus metrics",
		Long: `Show each flow's first verdict, when it changes or settles, and which action it
then meets, until interrupted. Also report a class whose share of the verdicts
drifts. With --json, every event is a line of JSON. A device that fails is tried
again for ever. Verdicts that are lost, as on BMv2 during an update, are counted
as a gap; the metrics come from the device's counters and lose nothing.`,
		Example: `  wiresum watch --device 127.0.0.1:9559 --settled
  wiresum watch --inventory fleet.yaml --metrics 127.0.0.1:9464 --restore --quiet
  wiresum watch --interface eth0 --sample unknown -o unknown.pcap`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.StateDirectory != "" && !options.Restore {
				return errors.New("--state needs --restore")
			}
			if options.DriftWindow == 0 || options.MaxDrift == 0 { // which the library would take for its defaults
				return errors.New("--drift-window and --max-drift must be positive")
			}
			return devices.with(func(fleet rollout.Fleet) (err error) {
				if options.Sampler, err = sampling.open(cmd); err != nil {
					return err
				}
				defer func() { err = errors.Join(err, sampling.close(c, options.Sampler)) }()
				options.CountersOnly = printer.quiet && collector.address == ""
				watcher, err := telemetry.NewWatcher(fleet.Devices, options)
				if err != nil {
					return err
				}
				if metrics != "" {
					server, err := serveMetrics(c, metrics, watcher)
					if err != nil {
						return err
					}
					defer server.Close()
				}
				if err := collector.open(c); err != nil {
					return err
				}
				defer collector.close()
				return printer.follow(cmd.Context(), c, watcher, collector.exportVerdicts(fleet.Devices))
			})
		},
	}
	devices.register(cmd)
	collector.register(cmd, "settled verdicts")
	sampling.register(cmd)
	flags := cmd.Flags()
	cobra.CheckErr(flags.MarkHidden("parallel")) // every device is watched at once
	flags.StringVar(&metrics, "metrics", "", "serve Prometheus metrics on `HOST:PORT`, at /metrics")
	flags.DurationVar(&options.Interval, "interval", telemetry.DefaultInterval, "time between two readings of the counters")
	flags.BoolVar(&options.Restore, "restore", false, "give a device that restarted empty the state last read from it")
	flags.StringVar(&options.StateDirectory, "state", "",
		"with --restore and --interface, keep that state in `DIRECTORY`, so that it outlives a reboot")
	flags.DurationVar(&options.DriftWindow, "drift-window", telemetry.DefaultDriftWindow,
		"time over which each class's share of the verdicts is counted")
	flags.Float64Var(&options.MaxDrift, "max-drift", telemetry.DefaultMaxDrift,
		"report a class whose `SHARE` is further than this from its baseline; 1 reports none")
	flags.BoolVar(&printer.settled, "settled", false, "show only settled verdicts")
	flags.BoolVarP(&printer.quiet, "quiet", "q", false,
		"show no verdicts; without --ipfix or --sample, leave them to another watcher")
	flags.IntVar(&printer.limit, "count", 0, "stop after showing `N` verdicts")
	return cmd
}

func serveMetrics(c *console, address string, collector prometheus.Collector) (*http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(collector)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	fmt.Fprintf(c.log, "metrics at http://%s/metrics\n", listener.Addr())
	go server.Serve(listener) //nolint:errcheck // it ends only with Close
	return server, nil
}

// eventPrinter streams events. Its columns are fixed, since rows to come cannot be measured.
type eventPrinter struct {
	settled, quiet bool
	limit, shown   int
}

func (p *eventPrinter) follow(
	ctx context.Context, c *console, watcher *telemetry.Watcher, export func(telemetry.Event),
) error {
	if p.limit < 0 {
		return errors.New("--count must not be negative")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var err error
	watcher.Run(ctx, func(event telemetry.Event) {
		export(event)
		if err = p.print(c, event); err != nil || p.limit > 0 && p.shown == p.limit {
			stop()
		}
	})
	return err
}

func (p *eventPrinter) print(c *console, e telemetry.Event) error {
	if e.Verdict != nil {
		if p.quiet || p.settled && !e.Settled {
			return nil
		}
		p.shown++
	}
	if c.json {
		return json.NewEncoder(c.out).Encode(e)
	}
	at := e.Time.Format("15:04:05.000")
	if e.Verdict == nil {
		fmt.Fprintf(c.log, "%s  %s: %s\n", at, e.Device, describeEvent(e))
		return nil
	}
	const row = "%-12s  %-21s  %-5s  %-21s  %-21s  %7v  %7v  %s\n"
	if p.shown == 1 {
		fmt.Fprintf(c.out, row, "time", "device", "proto", "source", "destination", "packets", "version", "class")
	}
	_, err := fmt.Fprintf(c.out, row, at, e.Device, e.Protocol, e.Source, e.Destination, e.Packets, e.Version, describeVerdict(e.Verdict))
	return err
}

func describeVerdict(v *telemetry.Verdict) string {
	var notes []string
	for _, note := range []struct {
		text  string
		holds bool
	}{{"settled", v.Settled}, {"mid-stream", v.Midstream}, {"cut off", v.CutOff}} {
		if note.holds {
			notes = append(notes, note.text)
		}
	}
	if v.Outcome > frame.NoRule {
		notes = append(notes, v.Action)
	}
	if notes == nil {
		return v.Class
	}
	return fmt.Sprintf("%s (%s)", v.Class, strings.Join(notes, ", "))
}

func describeEvent(e telemetry.Event) string {
	switch e.Kind {
	case telemetry.KindGap:
		return fmt.Sprintf("missed %d verdicts", e.Missed)
	case telemetry.KindModel:
		if e.Version == 0 {
			return "no model is live"
		}
		return fmt.Sprintf("version %d is live", e.Version)
	case telemetry.KindNoDigests:
		return "counters only: " + e.Reason
	case telemetry.KindFull:
		return "warning: " + fullTable(uint64(e.Missed))
	case telemetry.KindDrift, telemetry.KindSteady:
		return fmt.Sprintf("%s: %q has %.1f%% of the verdicts, and its baseline is %.1f%%",
			e.Kind, e.Drift.Class, 100*e.Drift.Share, 100*e.Drift.Baseline)
	case telemetry.KindSampling:
		return "sampling: " + e.Reason
	case telemetry.KindRestored:
		return "it had restarted, and has its program and entries back"
	}
	return "down, and being retried: " + e.Reason
}
