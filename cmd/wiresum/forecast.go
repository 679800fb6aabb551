package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

// seriesFlags say what a series cannot.
type seriesFlags struct{ series.Options }

func (f *seriesFlags) register(flags *pflag.FlagSet, prefix string) {
	flags.StringVar(&f.TimeColumn, "time-column", "", prefix+"`NAME` of the column of times, or none (default: found)")
	flags.StringSliceVar(&f.Ignore, "ignore", nil, prefix+"`COLUMNS` that are neither times nor ports")
	flags.StringVar(&f.DateOrder, "date-order", "", prefix+"`dmy` or mdy, for dates such as 01/02/2024")
}

// forecasterFlags returns the flags that a state remembers, with o's values as defaults.
func forecasterFlags(o *forecast.Options) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar((*string)(&o.Model), "model", string(o.Model), "best, arima or adp-lstm")
	flags.StringSliceVar(&o.Columns, "columns", o.Columns, "forecast only these `PORTS`; best still reads all")
	flags.IntVar(&o.Train, "train", o.Train, "`steps` before the first forecast")
	flags.IntVar(&o.Delay, "delay", o.Delay, "forecast this many `steps` ahead")
	flags.IntVar(&o.Season, "season", o.Season, "`steps` in a day, or -1 for no seasons (default: found)")
	flags.TextVar(&o.Order, "order", o.Order, "arima: its `P,D,Q`")
	flags.IntVar(&o.Window, "window", o.Window, "arima: the `steps` that it is fitted to")
	flags.IntVar(&o.Lags, "lags", o.Lags, "adp-lstm: the `steps` that it reads")
	flags.IntVar(&o.Hidden, "hidden-size", o.Hidden, "adp-lstm: its `units`")
	flags.Float64Var(&o.LearningRate, "learning-rate", o.LearningRate, "adp-lstm: Adam's `rate`")
	flags.IntVar(&o.Epochs, "epochs", o.Epochs, "adp-lstm: `passes` of offline training")
	flags.Uint64Var(&o.Seed, "seed", o.Seed, "adp-lstm: `seed` of its first weights")
	return flags
}

type forecastFlags struct {
	options               forecast.Options
	series                seriesFlags
	live                  liveFlags
	stream                bool
	state                 string
	output, plots, models string
	horizon, curve        string
	intervals             bool

	resumed *forecast.Forecaster // from state, if that exists
	saved   time.Time
}

func forecastCommand(c *console) *cobra.Command {
	f := forecastFlags{options: forecast.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "forecast {SERIES | --stream | --device HOST:PORT}",
		Short: "Forecast the traffic of ports, recorded or live",
		Long: `Forecast each port's traffic a step at a time, learning from every new value,
and score that beside the last value, yesterday's and last week's. SERIES is a
table of ports, an export of Prometheus, Grafana, Cacti or RRDtool, or CODES's
router traffic samples.

With --stream, each row on standard input is answered by a row of forecasts.
With --device, the rows are a switch's port counters, until interrupted.`,
		Example: `  wiresum forecast examples/forecast/ports.csv -o forecasts.csv --plots plots
  wiresum forecast link.csv --horizon 7d --curve week.csv
  simulator | wiresum forecast --stream --delay 5 --state state.json
  wiresum forecast --device 127.0.0.1:9559 --metrics 127.0.0.1:9465 --quiet`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.prepare(cmd, args); err != nil {
				return err
			}
			switch {
			case f.live.address != "":
				return f.runLive(cmd.Context(), c)
			case f.stream:
				return f.runStream(cmd.Context(), c, cmd.InOrStdin())
			}
			return f.runRecorded(cmd.Context(), c, args[0])
		},
	}
	flags := cmd.Flags()
	flags.AddFlagSet(forecasterFlags(&f.options))
	f.series.register(flags, "")
	flags.IntVar(&f.series.Rows, "rows", 0, "stop after `N` rows or polls")
	flags.StringSliceVar(&f.series.Counters, "counters", nil, "cumulative `COLUMNS`, or all or none (default: found, except in a stream)")
	flags.StringVarP(&f.output, "output", "o", "", "write the forecasts to this CSV `file`")
	flags.BoolVar(&f.intervals, "intervals", false, "add each forecast's 90% interval to that file")
	flags.StringVar(&f.horizon, "horizon", "",
		"also forecast every step up to this far past the end: `STEPS`, 6h or 7d")
	flags.StringVar(&f.curve, "curve", "", "write those forecasts and their intervals to this CSV `file`")
	flags.StringVar(&f.plots, "plots", "", "draw forecasts and errors in this `directory`")
	flags.StringVar(&f.models, "save-models", "", "adp-lstm: freeze each port's model in this `directory`, for export and compile")
	flags.StringVar(&f.state, "state", "", "resume from this `file` if it exists, and save to it")
	flags.BoolVar(&f.stream, "stream", false, "read rows from standard input, and answer each at once")
	f.live.register(cmd)
	return cmd
}

// prepare loads any state, and refuses flags that would have no effect.
func (f *forecastFlags) prepare(cmd *cobra.Command, args []string) (err error) {
	live, recorded := f.live.address != "", len(args) == 1
	if len(args) > 1 || recorded == (live || f.stream) || live && f.stream {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	if f.series.Rows < 0 {
		return errors.New("--rows must not be negative")
	}
	if err := f.resume(cmd.Flags()); err != nil {
		return err
	}
	if o := &f.options; f.resumed == nil && !cmd.Flags().Changed("train") && o.Train < o.LeastTrain() {
		o.Train += o.Delay - 1
	}
	if err := f.options.Validate(); err != nil {
		return err
	}
	f.series.Survey, f.series.Growing = f.options.Known(), f.state != ""
	for _, group := range []struct {
		applies bool
		needs   string
		flags   []string
	}{
		{f.options.Model == forecast.ARIMA, "--model arima", []string{"order", "window"}},
		{f.options.Model == forecast.ADPLSTM, "--model adp-lstm", []string{"lags", "hidden-size", "learning-rate", "epochs", "seed", "save-models"}},
		{recorded, "a SERIES", []string{"output", "plots", "horizon"}},
		{f.options.Model == forecast.Best, "--model best", []string{"horizon"}},
		{f.horizon != "", "--horizon", []string{"curve"}},
		{f.output != "", "--output", []string{"intervals"}},
		{!live, "a SERIES or --stream", []string{"time-column", "ignore", "date-order", "counters"}},
		{live, "--device", []string{"counter", "packets", "interval", "metrics", "quiet"}},
	} {
		if i := slices.IndexFunc(group.flags, cmd.Flags().Changed); i >= 0 && !group.applies {
			return fmt.Errorf("--%s needs %s", group.flags[i], group.needs)
		}
	}
	return nil
}

func (f *forecastFlags) resume(given *pflag.FlagSet) (err error) {
	if f.saved = time.Now(); f.state == "" {
		return nil
	}
	if f.resumed, err = forecast.Load(f.state); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	stored := f.resumed.Options()
	forecasterFlags(&stored).VisitAll(func(was *pflag.Flag) {
		if now := given.Lookup(was.Name); now.Changed && now.Value.String() != was.Value.String() {
			err = fmt.Errorf("%s was saved with --%s %s; leave the flag out, or start another state", f.state, was.Name, was.Value)
		}
	})
	f.options = stored
	return err
}

// cursor returns where the input is to be read from.
func (f *forecastFlags) cursor() *series.Cursor {
	if f.resumed != nil {
		return f.resumed.Cursor
	}
	return new(series.Cursor)
}

func (f *forecastFlags) forecaster(source string, ports []string) (forecaster *forecast.Forecaster, err error) {
	if forecaster = f.resumed; forecaster != nil {
		err = forecaster.Expect(ports)
	} else {
		forecaster, err = forecast.New(ports, f.options)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return forecaster, nil
}

// checkpoint saves the state now and then, so that a crash loses little.
func (f *forecastFlags) checkpoint(forecaster *forecast.Forecaster) error {
	if f.state == "" || time.Since(f.saved) < time.Minute {
		return nil
	}
	defer func() { f.saved = time.Now() }()
	return forecaster.Save(f.state)
}

func (f *forecastFlags) save(forecaster *forecast.Forecaster) (models []string, err error) {
	if f.models != "" {
		models, err = forecaster.SaveModels(f.models)
	}
	if f.state != "" {
		err = errors.Join(err, forecaster.Save(f.state))
	}
	return models, err
}
