// Command forecast writes ports.csv, a made-up series to try "wiresum forecast" on:
//
//	go run ./examples/forecast > examples/forecast/ports.csv
//
// A job computes for a while, and then exchanges data. Each burst enters by
// leaf1, and crosses the spine and leaf2 a step later each, with other traffic.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

func main() {
	random := rand.New(rand.NewPCG(1, 1))
	around := func(bytes float64) float64 { return bytes * math.Exp(0.15*random.NormFloat64()) }
	var burst [3]float64 // at leaf1, the spine and leaf2
	left, exchanging := 0, true
	fmt.Println("time,leaf1,spine,leaf2,storage")
	for step := range 600 {
		if left--; left <= 0 {
			exchanging, left = !exchanging, 4+random.IntN(3)
		}
		if burst = [3]float64{0, burst[0], burst[1]}; exchanging {
			burst[0] = around(800e3)
		}
		at := time.Date(2026, 1, 5, 9, 0, step, 0, time.UTC).Format(time.DateTime)
		storage := around(300e3 + 200e3*math.Sin(float64(step)/8))
		fmt.Printf("%s,%.0f,%.0f,%.0f,%.0f\n", at, burst[0]+around(40e3), burst[1]+storage/2+around(90e3), burst[2]+around(40e3), storage)
	}
}
