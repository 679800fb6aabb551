package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/onnx"
)

func importCommand(c *console) *cobra.Command {
	var (
		output, features string
		threshold        float64
		options          = onnx.Options{Warn: c.warn}
	)
	cmd := &cobra.Command{
		Use:   "import F.onnx -o MODEL",
		Short: "Import a network, a linear model or trees from ONNX",
		Long: `Import a classifier from PyTorch, scikit-learn, XGBoost or LightGBM: fully
connected layers with tanh, ReLU, sigmoid or sign, a linear model, a decision
tree, a random forest or boosted trees. Scalers and batch norm are folded in.
Train it on the table that "wiresum features" writes, and give the declaration
that lies beside that table.`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if features != "" {
				if options.Declaration, err = model.LoadDeclaration(features); err != nil {
					return err
				}
			}
			for i, name := range options.Classes {
				options.Classes[i] = strings.TrimSpace(name)
			}
			m, err := onnx.Import(args[0], options)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("threshold") {
				m.Decision.Rule, m.Decision.Threshold = model.Margin, threshold
			}
			if err := save(cmd.Context(), m, output); err != nil {
				return err
			}
			r := newModelReport(output, m)
			return report(c, r, r.print)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write the model to this `file`")
	flags.StringVar(&features, "features", "", "the `file` that declares the inputs (default: the standard statistics)")
	flags.StringSliceVar(&options.Classes, "classes", nil, "the `names` of the outputs, in their order")
	flags.Float64Var(&threshold, "threshold", 0, "the lead in score that a class needs; with less, a flow is unknown")
	require(cmd, "output")
	return cmd
}

// modelReport is the outline of a model that was written to a file.
type modelReport struct {
	Path    string        `json:"file"`
	Kind    model.Kind    `json:"kind"`
	Inputs  int           `json:"inputs"`
	Window  int           `json:"window"`
	Classes []string      `json:"classes"`
	Hidden  []hiddenLayer `json:"hidden,omitempty"`
	Trees   int           `json:"trees,omitempty"`
	Leaves  int           `json:"leaves,omitempty"`
}

type hiddenLayer struct {
	Units      int              `json:"units"`
	Activation model.Activation `json:"activation"`
}

func newModelReport(path string, m *model.Model) modelReport {
	r := modelReport{Path: path, Kind: m.Kind, Inputs: m.Inputs(), Window: m.Window, Classes: m.Classes, Trees: len(m.Trees)}
	for _, layer := range m.Layers {
		if layer.Activation != model.Identity {
			r.Hidden = append(r.Hidden, hiddenLayer{len(layer.Bias), layer.Activation})
		}
	}
	for _, tree := range m.Trees {
		r.Leaves += len(tree.Leaves)
	}
	return r
}

func (r modelReport) print(w io.Writer) {
	fmt.Fprintf(w, "Wrote %s.\n\ninputs\t%d, over %d packets\n", r.Path, r.Inputs, r.Window)
	for i, layer := range r.Hidden {
		fmt.Fprintf(w, "hidden layer %d\t%d units, %s\n", i+1, layer.Units, layer.Activation)
	}
	if r.Trees > 0 {
		fmt.Fprintf(w, "trees\t%d, with %d leaves\n", r.Trees, r.Leaves)
	}
	fmt.Fprintf(w, "classes\t%s\n", strings.Join(r.Classes, ", "))
}
