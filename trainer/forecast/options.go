package forecast

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/model/lstm"
	"github.com/wiresum/wiresum/trainer/forecast/internal/seasonal"
)

// Model is a way to forecast.
type Model string

// The models. Best alone reads the other ports.
const (
	Best    Model = "best"
	ARIMA   Model = "arima"
	ADPLSTM Model = "adp-lstm"
)

// Order is the order of an ARIMA model.
type Order struct{ P, D, Q int }

// MarshalText returns the order as P,D,Q.
func (o Order) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d,%d,%d", o.P, o.D, o.Q), nil }

// UnmarshalText reads what MarshalText writes.
func (o *Order) UnmarshalText(text []byte) (err error) {
	parts := strings.Split(strings.Trim(string(text), "()"), ",")
	for i, into := range []*int{&o.P, &o.D, &o.Q} {
		if len(parts) == 3 {
			*into, err = strconv.Atoi(strings.TrimSpace(parts[i]))
		}
		if len(parts) != 3 || err != nil {
			return fmt.Errorf("the order %.40q is not three numbers, as in 13,1,5", text)
		}
	}
	return nil
}

// Options configure a Forecaster. Start from DefaultOptions.
type Options struct {
	Model Model `json:"model"`
	// Columns are the ports to forecast, or empty for all. Best reads all in any case.
	Columns []string `json:"columns"`
	// Train is how many steps come before the first that the model forecasts.
	Train int `json:"train"`
	// Delay is how many steps a forecast lies ahead of the last row that it knows.
	Delay int `json:"delay"`
	// Season is the steps in a day, or NoSeason. With 0 it is found, from the times or else from the values.
	Season int `json:"season"`

	// Of ARIMA:
	Order  Order `json:"order"`
	Window int   `json:"window"` // the steps that it is fitted to

	// Of ADPLSTM:
	lstm.Shape
	LearningRate float64 `json:"learning_rate"`
	Epochs       int     `json:"epochs"` // of offline training
	Seed         uint64  `json:"seed"`
}

// DefaultOptions returns Best, and for the other models the settings of Xu et al.
func DefaultOptions() Options {
	return Options{
		Model: Best, Train: 200, Delay: 1, Order: Order{13, 1, 5}, Window: 200,
		Shape: lstm.Shape{Lags: 13, Hidden: 64}, LearningRate: 0.001, Epochs: 30, Seed: 1,
	}
}

const (
	// maxNearDelay is the longest of all but the forecasts from earlier days.
	maxNearDelay = 256
	maxDelay     = seasonal.Week * seasonal.MaxDay
	maxOrder     = 64
	maxSteps     = 1_000_000
	// leastExamples is how many steps a model needs beyond those that it reads.
	leastExamples = 4
)

// NoSeason keeps no history, and so gives neither intervals nor curves.
const NoSeason = -1

// blends reports whether the forecasts draw on all ports.
func (o *Options) blends() bool { return o.Model == Best && o.Delay <= maxNearDelay }

// LeastTrain returns the fewest steps that the model can train on.
func (o *Options) LeastTrain() int { return o.leastRows() + o.Delay - 1 }

// Known returns how many rows the model has seen when it makes its first forecast.
func (o *Options) Known() int { return o.Train - o.Delay + 1 }

// leastRows returns how many values of a port the model needs.
func (o *Options) leastRows() int {
	switch o.Model {
	case ARIMA:
		return o.Order.P + o.Order.D + o.Order.Q + leastExamples
	case ADPLSTM:
		return o.Lags + leastExamples
	}
	return leastExamples
}

// keptRows returns how many values of a port the model may read.
func (o *Options) keptRows() int {
	switch o.Model {
	case ARIMA:
		return max(o.Window, o.Delay)
	case ADPLSTM:
		return max(o.Known(), o.Delay)
	}
	return blendLags + o.Delay
}

// Validate reports the first thing that is wrong with the options.
func (o *Options) Validate() error {
	switch order := o.Order; {
	case o.Model != Best && o.Model != ARIMA && o.Model != ADPLSTM:
		return fmt.Errorf("there is no model %.40q; choose %s, %s or %s", o.Model, Best, ARIMA, ADPLSTM)
	case o.Delay < 1 || o.Delay > maxDelay || o.Delay > maxNearDelay && (o.Model != Best || o.Season == NoSeason):
		return fmt.Errorf("the delay must be from 1 to %d, or for %s with a season to %d", maxNearDelay, Best, maxDelay)
	case o.Season < NoSeason || o.Season > seasonal.MaxDay:
		return fmt.Errorf("the season must be up to %d steps in a day, 0 to find it, or -1 for none", seasonal.MaxDay)
	case min(order.P, order.D, order.Q) < 0 || max(order.P, order.Q) > maxOrder || order.D > 2:
		return fmt.Errorf("in the order, p and q must be from 0 to %d, and d from 0 to 2", maxOrder)
	case !(o.LearningRate > 0 && o.LearningRate <= 1):
		return fmt.Errorf("the learning rate must be above 0 and at most 1, not %g", o.LearningRate)
	case o.Epochs < 0 || o.Epochs > 10_000:
		return fmt.Errorf("there must be 0 to 10000 epochs, not %d", o.Epochs)
	}
	if err := o.Shape.Validate(); err != nil {
		return err
	}
	if least := o.LeastTrain(); o.Train < least || o.Train > maxSteps {
		return fmt.Errorf("with these options, %s must train on %d to %d steps", o.Model, least, maxSteps)
	}
	if o.Model == ARIMA && (o.Window < o.leastRows() || o.Window > maxSteps) {
		return fmt.Errorf("for this order, the window must be from %d to %d steps", o.leastRows(), maxSteps)
	}
	return nil
}
