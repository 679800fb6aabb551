package forecast_test

import (
	"fmt"
	"log"

	"github.com/wiresum/wiresum/trainer/forecast"
)

// A simulator shows the forecaster each step that it computes. To skip ahead,
// it feeds the forecasts back in their place.
func Example() {
	simulate := func(step int) []float64 {
		return []float64{[]float64{0, 0, 0.9, 0.3}[step%4], []float64{0.3, 0, 0, 0.9}[step%4]}
	}
	f, err := forecast.New([]string{"uplink", "downlink"}, forecast.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	var row []float64
	for step := range 304 {
		if step < 300 {
			row = simulate(step)
		} else {
			fmt.Printf("step %d: forecast %.1f MB, in truth %.1f\n", step, row, simulate(step))
		}
		if row, err = f.Observe(row); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// step 300: forecast [0.0 0.3] MB, in truth [0.0 0.3]
	// step 301: forecast [0.0 0.0] MB, in truth [0.0 0.0]
	// step 302: forecast [0.9 0.0] MB, in truth [0.9 0.0]
	// step 303: forecast [0.3 0.9] MB, in truth [0.3 0.9]
}
