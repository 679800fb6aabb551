package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/targets"
)

// flagValues has the values of the flags that take one of a few. A key is a
// flag's name, after that of its command where commands differ.
var flagValues = map[string]string{
	"target":          strings.NewReplacer(",", "", " or", "").Replace(targets.Names()) + " fixed",
	"lowering":        "fused paper",
	"tanh":            "table sign",
	"frontend":        "builtin p4c",
	"switch":          "embedded bmv2",
	"kind":            "mlp forest",
	"train preset":    "default sizes paper",
	"features preset": "standard payload paper",
	"simulate engine": "builtin ns3",
	"generate engine": "builtin ns3",
	"lab engine":      "builtin linux",
	"cell":            "gru lstm residual",
	"train loss":      "mae mse huber",
	"reward":          "share short paper",
	"forecast model":  "best arima adp-lstm",
	"date-order":      "dmy mdy",
}

// completeValues has shells offer flagValues.
func completeValues(root *cobra.Command) {
	for _, cmd := range commands(root) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if values := cmp.Or(flagValues[cmd.Name()+" "+flag.Name], flagValues[flag.Name]); values != "" {
				complete := cobra.FixedCompletions(strings.Fields(values), cobra.ShellCompDirectiveNoFileComp)
				cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, complete))
			}
		})
	}
}

// commands returns all that users are shown below a command, in the order of the help.
func commands(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() && cmd.Name() != "completion" {
			all = append(append(all, cmd), commands(cmd)...)
		}
	}
	return all
}
