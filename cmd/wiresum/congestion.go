package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	scenarios "github.com/wiresum/wiresum/examples/congestion"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

func congestionCommand(c *console) *cobra.Command {
	return group(&cobra.Command{
		Use:   "congestion",
		Short: "Avoid congestion by learnt limits on TCP's receive windows",
		Long: `Learn which receive window to give each TCP flow, and have a switch enforce it,
with no change to the hosts. A policy runs from a controller, with "run", or
inside the switch: compile, verify, deploy, update and export all take its file,
or the word "congestion" for the embedded one.`,
	}, congestionLabCommand(c), congestionTrainCommand(c), congestionRunCommand(c), congestionClassifiersCommand(c))
}

// openScenario reads an embedded scenario or a file, with the sizes of another file if that is named.
func openScenario(name, sizes string) (*rwndtrain.Scenario, error) {
	data, err := fs.ReadFile(scenarios.Scenarios, name+".json")
	if err != nil {
		if data, err = jsonfile.Read(name); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no scenario %q; name a file, or one of %s", name, scenarioNames)
		} else if err != nil {
			return nil, err
		}
	}
	s, err := rwndtrain.DecodeScenario(name, data)
	if err != nil || sizes == "" {
		return s, err
	}
	if data, err = jsonfile.Read(sizes); err != nil {
		return nil, err
	}
	s.Sizes, err = rwndtrain.DecodeSizes(sizes, data)
	return s, err
}

const (
	defaultScenario = "deep"
	scenarioNames   = "deep, shallow, uncongested, incast and fat-tree"
	sizesUsage      = "`FILE` of flow sizes: on each line, bytes and the share of flows up to that"
	modelUsage      = "the policy's `FILE`, or congestion for the embedded one"
)
