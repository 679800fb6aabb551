package main

import (
	"github.com/spf13/cobra"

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
			if isPolicy(args[0]) {
				return exportPolicy(c, args[0], output)
			}
			if lstm.IsFile(args[0]) {
				return exportLSTM(c, args[0], output)
			}
			if isTCPModel(args[0]) {
				return exportTCP(c, args[0], output)
			}
			m, err := model.Load(args[0])
			if err != nil {
				return err
			}
			file, err := onnx.Export(m)
			if err != nil {
				return err
			}
			if err := atomicfile.Write(output, file); err != nil {
				return err
			}
			r := newModelReport(output, m)
			return report(c, r, r.print)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the ONNX model to this `file`")
	require(cmd, "output")
	return cmd
}
