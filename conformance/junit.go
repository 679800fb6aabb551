package conformance

import (
	"encoding/xml"
	"io"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"` // always 0, but Jenkins demands it
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the checks as JUnit XML, a test case each.
func (o *Outcome) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "wiresum verify on " + o.EngineDetail, Tests: len(o.Checks)}
	for _, check := range o.Checks {
		test := junitCase{Name: check.Name, Class: "wiresum." + o.Engine, Output: check.Detail}
		if !check.Passed {
			suite.Failures++
			test.Failure = &junitFailure{check.Detail, o.evidence}
		}
		suite.Cases = append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}
