package conformance

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Outcome begins the report on any bundle.
type Outcome struct {
	Passed       bool    `json:"passed"`
	Checks       []Check `json:"checks"`
	Engine       string  `json:"engine"` // what really ran
	EngineDetail string  `json:"engine_detail"`

	evidence string // goes with a failed check into JUnit's XML
}

// Check is one thing that a bundle must pass.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

// newOutcome has failed already if files of the bundle were changed.
func newOutcome(engine, detail string, changed []string) Outcome {
	o := Outcome{Passed: true, Engine: engine, EngineDetail: detail}
	if len(changed) > 0 {
		o.check("bundle is as compiled", false, "%s changed after compiling", strings.Join(changed, " and "))
	}
	return o
}

func (o *Outcome) check(name string, passed bool, format string, args ...any) {
	o.Checks, o.Passed = append(o.Checks, Check{name, passed, fmt.Sprintf(format, args...)}), o.Passed && passed
}

// Err returns the checks that failed, or nil.
func (o *Outcome) Err() (err error) {
	for _, check := range o.Checks {
		if !check.Passed {
			err = errors.Join(err, errors.New(check.Detail))
		}
	}
	return err
}

// Result is a *Report, an *RwndReport, a *TCPReport or an *LSTMReport.
type Result interface {
	Err() error
	WriteJUnit(w io.Writer) error
}
