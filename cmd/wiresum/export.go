package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/lstm"
	"github.com/wiresum/wiresum/model/onnx"
)

func exportCommand(c *console) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "export MODEL -o F.onnx",
		Short: "Write a model as ONNX",
		Long: `Write the float model as ONNX. Its input is the table that "wiresum features
--model MODEL" writes. The features, the window, the decision rule and the class
names are in its metadata, so the file imports again unaided.

MODEL may also be an LSTM, a TCP model or a window policy. "tcp" and "congestion"
name the embedded ones.`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			file, r, err := export(args[0])
			if err != nil {
				return err
			}
			if err := atomicfile.Write(output, file); err != nil {
				return err
			}
			if r.Model = output; r.classifier != nil {
				r := newModelReport(output, r.classifier)
				return report(c, r, r.print)
			}
			return report(c, r, func(w io.Writer) { fmt.Fprintf(w, "Wrote %s. %s\n", output, r.Inputs) })
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the ONNX model to this `file`")
	require(cmd, "output")
	return cmd
}

type exportReport struct {
	Model  string `json:"model"`
	Inputs string `json:"inputs"` // a sentence on what the network takes

	classifier *model.Model
}

func export(name string) (file []byte, r exportReport, err error) {
	switch wiresum.KindOf(name) {
	case bundle.Rwnd:
		p, err := wiresum.LoadPolicy(name)
		if err != nil {
			return nil, r, err
		}
		return p.ONNX(), exportReport{Inputs: "It takes a flow's stage, and its port's flow count (crowd) and load."}, nil
	case bundle.TCP:
		m, err := wiresum.LoadTCP(name)
		if err != nil {
			return nil, r, err
		}
		return m.ONNX(), exportReport{Inputs: `Its inputs come from "wiresum tcp predict --onnx-inputs".`}, nil
	case bundle.LSTM:
		m, err := lstm.Load(name)
		if err != nil {
			return nil, r, err
		}
		r.Inputs = fmt.Sprintf("It takes rows of %d values of %q, oldest first, and gives the next.", m.Shape.Lags, m.Port)
		return m.ONNX(), r, nil
	}
	if r.classifier, err = wiresum.LoadClassifier(name); err == nil {
		file, err = onnx.Export(r.classifier)
	}
	return file, r, err
}
