//go:build linux

package main

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// dice makes the seeded choices: numbers, names and payloads.
type dice struct{ *rand.Rand }

func newDice(seed uint64, name string) dice {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return dice{rand.New(rand.NewPCG(seed, hash.Sum64()))}
}

// pick chooses evenly; repeat a choice to weight it.
func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// several calls f n times. The result is never nil, which JSON would call null.
func several[T any](n int, f func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f()
	}
	return values
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

// size is even on a logarithmic scale, as lengths and counts tend to be.
func (d dice) size(low, high int) int {
	return int(float64(low) * math.Pow(float64(high+1)/float64(low), d.Float64()))
}

func (d dice) pause(low, high seconds) seconds { return low + seconds(d.Float64())*(high-low) }

// pace spaces n messages: in a burst, or spread over a few seconds.
func (d dice) pace(n int) seconds {
	if d.chance(0.15) {
		return 0
	}
	return min(d.pause(0.06, 1.2), 6/seconds(max(n, 1)))
}

var vocabulary = strings.Fields(`a v1 id up rx cmd led fan gps tele temp home room door pump node test data
	state power light meter event alarm plant floor1 sensor device status config update garage
	kitchen battery gateway voltage humidity pressure actuator firmware telemetry thermostat
	temperature measurements notifications`)

func (d dice) word() string { return pick(d, vocabulary...) }

func (d dice) hex(digits int) string {
	return strings.Join(several(digits, func() string { return strconv.FormatInt(d.Int64N(16), 16) }), "")
}

func (d dice) uuid() string {
	return strings.Join([]string{d.hex(8), d.hex(4), d.hex(4), d.hex(4), d.hex(12)}, "-")
}

// identifier names a device or a connection, and is unique in practice.
func (d dice) identifier() string {
	return pick(d, d.hex(6), d.word()+d.hex(4), d.word()+"-"+d.hex(6), d.word()+"_"+d.hex(12), d.hex(16), d.uuid())
}

// path is a topic, routing key or URI path of up to depth levels.
func (d dice) path(separator string, depth int) string {
	levels := several(d.size(1, depth), d.word)
	if len(levels) > 1 && d.chance(0.4) {
		levels[d.between(1, len(levels)-1)] = d.identifier()
	}
	return strings.Join(levels, separator)
}

// document is one line of JSON-like text, cut to size.
func (d dice) document(size int) string {
	text := []byte("{")
	for len(text) < size {
		text = fmt.Appendf(text, "%q:%d,", d.word(), d.size(1, 9999))
	}
	return string(text[:size-1]) + "}"
}

// payloads returns the source of one sender's messages. They resemble each
// other, as a device's do; documents reach typical bytes, and rarely largest.
func (d dice) payloads(typical, largest int) func() string {
	usual := d.size(12, typical)
	switch kind := d.Float64(); {
	case kind < 0.15:
		decimals := d.IntN(3)
		return func() string { return strconv.FormatFloat(d.Float64()*120, 'f', decimals, 64) }
	case kind < 0.25:
		return func() string { return pick(d, "ON", "OFF", "1", "0", "true", "online", "closed", "Hello World!") }
	case kind < 0.45:
		return func() string { return d.document(usual) }
	case kind < 0.78:
		return func() string { return d.document(usual + d.IntN(usual/8+2)) }
	case kind < 0.94:
		return func() string { return d.document(d.size(4, typical)) }
	default:
		return func() string { return d.document(d.size(typical, largest)) }
	}
}
