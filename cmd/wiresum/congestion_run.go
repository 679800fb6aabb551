package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/rwndloop"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

type loopFlags struct {
	devices       deviceFlags
	loop          rwndloop.Loop
	ports         portFlags
	model, record string
	reward        rwndtrain.Reward
	duration      time.Duration
}

// loopSummary is what a controller saw of one device.
type loopSummary struct {
	Device string          `json:"device"`
	Steps  int             `json:"steps"`
	Loads  [rwnd.Loads]int `json:"loads"`      // how often a port was Low, Medium, High and Congested
	Flows  int             `json:"most_flows"` // with a limit at one time
}

func (s *loopSummary) observe(d *rwndtrain.Decision) {
	s.Steps, s.Flows = s.Steps+1, max(s.Flows, len(d.Flows))
	for _, port := range d.Ports {
		s.Loads[port.Load]++
	}
}

func congestionRunCommand(c *console) *cobra.Command {
	var f loopFlags
	cmd := &cobra.Command{
		Use:   "run --port PORT=MBITS",
		Short: "Run the control loop on live devices",
		Long: `At every interval, read each device's counters, classify its ports, and give
every flow a window, until interrupted. If the controller dies, its limits expire.

A device without firmware is given it: an empty switch for good, and interfaces
for as long as the command runs. On interfaces it forwards nothing itself, so they
must be ports of a bridge or of a router.`,
		Example: `  sudo wiresum congestion run --interface eth1,eth2 --port eth1=100 --record telemetry.csv
  wiresum congestion run --device 127.0.0.1:9559 --port 1=50`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.devices.with(func(fleet rollout.Fleet) error { return f.run(cmd, c, fleet.Devices) })
		},
	}
	f.devices.register(cmd)
	f.ports.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.model, "model", wiresum.EmbeddedPolicy, modelUsage)
	flags.DurationVar(&f.loop.Interval, "interval", rwndtrain.DefaultInterval, "time between steps")
	flags.DurationVar(&f.loop.Lease, "lease", rwndloop.DefaultLease, "time for which limits outlive the controller")
	flags.DurationVar(&f.duration, "duration", 0, "stop after this long")
	flags.BoolVar(&f.loop.Passive, "passive", false, "classify and record, but set no limits")
	flags.StringVar(&f.record, "record", "", "write the telemetry and the decisions to this CSV `FILE`")
	flags.StringVar(&f.loop.Learnt, "learn", "",
		"go on learning, which tries poor windows too, and keep saving the policy to this `FILE`")
	flags.StringVar((*string)(&f.reward), "reward", string(rwndtrain.Share), "for --learn: share, short or paper")
	cmd.MarkFlagsMutuallyExclusive("passive", "learn")
	require(cmd, "port")
	return cmd
}

func (f *loopFlags) run(cmd *cobra.Command, c *console, devices []device.Device) error {
	if len(devices) > 1 && (f.record != "" || f.loop.Learnt != "") {
		return errors.New("--record and --learn take one device")
	}
	if f.duration < 0 {
		return errors.New("--duration must not be negative")
	}
	if f.loop.Learnt == "" && cmd.Flags().Changed("reward") {
		return errors.New("--reward needs --learn")
	}
	p, err := wiresum.LoadPolicy(f.model)
	if err := cmp.Or(err, f.ports.check()); err != nil {
		return err
	}
	var learner *rwndtrain.Learner
	if f.loop.Learnt != "" {
		if learner, err = rwndtrain.NewLearner(f.reward, uint64(time.Now().UnixNano())); err != nil {
			return err
		}
	}
	summaries, loops := make([]loopSummary, len(devices)), make([]rwndloop.Loop, len(devices))
	for i, d := range devices {
		loops[i], summaries[i].Device = f.loop, d.Name()
		if loops[i].Device, err = rwndloop.Open(cmd.Context(), d, p, f.ports.rates); err != nil {
			return err
		}
		defer loops[i].Device.Close()
		loops[i].Controller = &rwndtrain.Controller{Policy: p, Rates: loops[i].Device.Rates, RTT: f.ports.rtt, Learner: learner, Observe: summaries[i].observe}
	}
	if err := f.runLoops(cmd.Context(), loops); err != nil {
		return err
	}
	return report(c, fleetReport[loopSummary]{Devices: summaries}, func(w io.Writer) {
		fmt.Fprintln(w, "device\tsteps\tLow\tMedium\tHigh\tCongested\tmost flows")
		for _, s := range summaries {
			fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", s.Device, s.Steps, s.Loads[0], s.Loads[1], s.Loads[2], s.Loads[3], s.Flows)
		}
	})
}

func (f *loopFlags) runLoops(ctx context.Context, loops []rwndloop.Loop) error {
	if f.duration != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.duration)
		defer cancel()
	}
	if f.record != "" {
		return loops[0].Record(ctx, f.record)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range loops {
		group.Go(func() error { return loop.Run(ctx) })
	}
	return group.Wait()
}
