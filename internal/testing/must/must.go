// Package must ends a test at the first error in its set-up.
package must

import (
	"os/exec"
	"testing"
)

// Do fails the test on an error.
func Do(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get returns a call's value, as in must.Get(os.Open(name))(t).
func Get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Do(t, err)
		return value
	}
}

// Tools skips the test unless some programs are on PATH.
func Tools(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip(err)
		}
	}
}

// Be returns a call's value, and panics on its error. It is for set-up that has no test at hand.
func Be[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
