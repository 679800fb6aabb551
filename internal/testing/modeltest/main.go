package modeltest

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Main runs a package's tests with rapid's seed fixed, so that they repeat.
// The flag -rapid.seed still overrides it.
func Main(m *testing.M) {
	set("rapid.seed", "1")
	m.Run()
}

// Check is rapid.Check for a property that is too slow for a hundred cases.
// The flag -rapid.checks still overrides their number.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		set(checks.Name, strconv.Itoa(cases))
		defer set(checks.Name, checks.DefValue)
	}
	rapid.Check(t, property)
}

func set(name, value string) {
	if err := flag.Set(name, value); err != nil {
		panic(err)
	}
}
