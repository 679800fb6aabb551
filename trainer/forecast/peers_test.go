package forecast

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic/series"
)

// The distance is in standard deviations of the differenced series, which for
// one that wanders are far smaller than its own.
func TestARIMAForecastsAsStatsmodelsDoes(t *testing.T) {
	var cases []struct {
		Order               Order
		Values, Next, Third []float64
	}
	if err := json.Unmarshal(must.Get(os.ReadFile("testdata/statsmodels.json"))(t), &cases); err != nil ||
		len(cases) == 0 {
		t.Fatal("no cases", err)
	}
	for _, c := range cases {
		differences := c.Values
		for range c.Order.D {
			values := differences
			differences = nil
			for i := range len(values) - 1 {
				differences = append(differences, values[i+1]-values[i])
			}
		}
		for delay, want := range map[int][]float64{1: c.Next, 3: c.Third} {
			o := DefaultOptions()
			o.Model, o.Order, o.Delay, o.Train = ARIMA, c.Order, delay, o.Window+delay-1
			f, worst := must.Get(New([]string{"a"}, o))(t), 0.0
			for step, value := range c.Values[:len(c.Values)-1] {
				if got := must.Get(f.Observe([]float64{value}))(t)[0]; f.Trained() {
					worst = max(worst, math.Abs(got-want[step+1-o.Window])/stat.StdDev(differences, nil))
				}
			}
			if t.Logf("%v, delay %d: at most %.3f%%", c.Order, delay, 100*worst); !(worst > 0 && worst <= 0.02) {
				t.Errorf("%v, delay %d: a forecast is %.2f%% of a standard deviation away", c.Order, delay, 100*worst)
			}
		}
	}
}

func TestThePapersPorts(t *testing.T) {
	s, err := series.ReadFile("../../../shared/data/series/dragonfly/cont_jacobi_milc.csv", series.Options{Rows: 1580}, new(series.Cursor))
	if os.IsNotExist(err) {
		t.Skip("needs ../shared/data/series")
	}
	for model, limit := range map[Model]float64{ARIMA: 0.032, ADPLSTM: 0.0273, Best: 0.019} {
		t.Run(string(model), func(t *testing.T) {
			if model != Best && os.Getenv("WIRESUM_LONG") == "" {
				t.Skip("takes seconds; set WIRESUM_LONG=1")
			}
			o := DefaultOptions()
			o.Model, o.Columns = model, strings.Fields("R0L0 R0G0 R0T0 R18L0 R18G0 R18T0 R35L0 R35G0 R35T0")
			if r := run(t, must.Get(s, err)(t), o); r.MeanMSE > limit || math.Abs(r.LastValue.MSE-0.098) > 0.0005 {
				t.Errorf("%s: MSE %.4f, want at most %g; the last value has %.4f", model, r.MeanMSE, limit, r.LastValue.MSE)
			}
		})
	}
}
