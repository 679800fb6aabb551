//go:build !linux

package rwndlab

import (
	"errors"

	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

func linuxAlgorithms(*rwndtrain.Scenario) ([]string, error) {
	return nil, errors.New("the linux engine needs Linux; use --engine builtin")
}

func newLinuxEngine(*rwndtrain.Scenario) engine { return nil }
