//go:build linux

package main

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var (
	numberRange = regexp.MustCompile(`^(\d+)\.\.(\d+)$`)
	repetition  = regexp.MustCompile(`^(\d+)\.\.(\d+)\*(.*)$`)
)

// generators are the names that a template may put between << and >>.
var generators = map[string]func(*run) string{
	"word": func(r *run) string { return r.word() },
	"id":   func(r *run) string { return r.identifier() },
	"hex":  func(r *run) string { return r.hex(8) },
	"path": func(r *run) string { return r.path("/", 4) },
	"text": func(r *run) string { return r.path(" ", 30) },
	"json": func(r *run) string { return r.document(r.size(10, 1200)) },
	"file": func(r *run) string { return r.someDocument() },
	"host": func(r *run) string { return zoneName(r.IntN(zoneNames)) },

	// Whole plans, for the scripts that also play the IoT example.
	"mqtt-plan":  func(r *run) string { return asJSON(mqttSessions(3, 4, 4, 5)(r)) },
	"mqtt3-plan": func(r *run) string { return asJSON(mqttSessions(3, 4, 4)(r)) },
	"amqp-plan":  func(r *run) string { return asJSON(amqpSessions(r)) },
	"coap-plan":  func(r *run) string { return asJSON(coapSessions(r)) },
}

func asJSON(sessions any) string {
	plan, err := json.Marshal(sessions)
	if err != nil {
		panic(err) // sessions are plain data
	}
	return string(plan)
}

// expand rolls the dice for each <<a|b>>, <<1..9>>, <<1..9*repeated>> and
// <<generator>> in a template. They nest.
func (r *run) expand(template string) string {
	before, rest, found := strings.Cut(template, "<<")
	if !found {
		return template
	}
	choices, after := alternatives(rest)
	return before + r.choose(choices) + r.expand(after)
}

// alternatives splits text at its outermost bars, up to the >> that closes it.
func alternatives(text string) (choices []string, after string) {
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "<<"):
			depth++
			i++
		case strings.HasPrefix(rest, ">>") && depth == 0:
			return append(choices, text[start:i]), rest[2:]
		case strings.HasPrefix(rest, ">>"):
			depth--
			i++
		case rest[0] == '|' && depth == 0:
			choices, start = append(choices, text[start:i]), i+1
		}
	}
	panic("a scenario does not close <<" + text) // the tables are embedded, and a test expands them all
}

func (r *run) choose(choices []string) string {
	if len(choices) > 1 {
		return r.expand(pick(r.dice, choices...))
	}
	only := choices[0]
	if bounds := numberRange.FindStringSubmatch(only); bounds != nil {
		return strconv.Itoa(r.within(bounds))
	}
	if bounds := repetition.FindStringSubmatch(only); bounds != nil {
		return strings.Join(several(r.within(bounds), func() string { return r.expand(bounds[3]) }), " ")
	}
	if generate := generators[only]; generate != nil {
		return generate(r)
	}
	panic("a scenario names no generator in <<" + only + ">>")
}

// within takes a match whose first two groups are digits.
func (r *run) within(match []string) int {
	low, _ := strconv.Atoi(match[1])
	high, _ := strconv.Atoi(match[2])
	return r.between(low, high)
}
