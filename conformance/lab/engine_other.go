//go:build !linux

package lab

import (
	"errors"

	"github.com/wiresum/wiresum/trainer/congestion"
)

func linuxAlgorithms(*congestion.Scenario) ([]string, error) {
	return nil, errors.New("the linux engine needs Linux; use --engine builtin")
}

func newLinuxEngine(*congestion.Scenario) engine { return nil }
