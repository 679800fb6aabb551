package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/mlp"
)

// demo is the main job on the embedded captures, and its report.
type demo struct {
	Model      string              `json:"model"`
	P4         string              `json:"p4"`
	MacroF1    float64             `json:"macro_f1"` // with whole captures held out
	Classified map[string]int      `json:"classified"`
	Verify     *conformance.Report `json:"verify"`

	console *console
	story   io.Writer // tells each step as it ends
	dir     string
	on      bmv2.Switch
	corpus  *traffic.Corpus
	model   *model.Model
	bundle  *bundle.Bundle
}

func demoCommand(c *console) *cobra.Command {
	d := &demo{console: c, Classified: map[string]int{}}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Train, compile, classify, deploy and verify, on built-in captures",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if d.story = c.out; c.json {
				d.story = io.Discard
			}
			for _, step := range []func(context.Context) error{d.train, d.compile, d.classify, d.verify} {
				if err := step(cmd.Context()); err != nil {
					return err
				}
			}
			if err := report(c, d, d.conclude); err != nil || d.Verify.Passed {
				return err
			}
			return failedCheck{d.Verify.Err()}
		},
	}
	cmd.Flags().StringVarP(&d.dir, "output", "o", "wiresum-demo", "write the model and the bundle into this `directory`")
	cmd.Flags().StringVar((*string)(&d.on), "switch", string(bmv2.Embedded), "embedded, or bmv2 for simple_switch_grpc from PATH")
	return cmd
}

func (d *demo) train(ctx context.Context) (err error) {
	if d.corpus, err = traffic.FindFS(d.console.warn, iot.Captures(), "example"); err != nil {
		return err
	}
	data, err := d.corpus.Dataset(accuracy.Steps(model.DefaultWindow))
	if err != nil {
		return err
	}
	fmt.Fprintf(d.story, "1. train     on %d recorded flows: %s\n", len(data.Samples), strings.Join(data.Classes, ", "))
	study, err := accuracy.Train(ctx, data, mlpTrainer(mlp.Options{}), accuracy.Options{Warn: d.console.warn, Progress: d.console.progress("training")})
	if err != nil {
		return err
	}
	d.model, d.Model, d.MacroF1 = study.Model, filepath.Join(d.dir, "model.json"), study.ByCapture.MacroF1
	fmt.Fprintf(d.story, "             macro-F1 %.3f with a quarter of the captures held out\n", d.MacroF1)
	return d.model.Save(d.Model)
}

func (d *demo) compile(ctx context.Context) error {
	dir := filepath.Join(d.dir, "bundle")
	compiled, err := wiresum.Compile(ctx, d.Model, dir, wiresum.CompileOptions{Target: bundle.BMv2})
	if err != nil {
		return err
	}
	d.bundle, d.P4 = compiled.Bundle, filepath.Join(dir, bmv2.MainFile)
	cost := d.bundle.Program.Resources(d.bundle.Contents)
	fmt.Fprintf(d.story, "2. compile   to P4: %d lookups and %d additions a packet, and no multiplication\n",
		cost.Lookups, cost.Additions)
	return nil
}

func (d *demo) classify(ctx context.Context) error {
	classifier, err := native.NewClassifier(native.DefaultMaxFlows, d.bundle)
	if err != nil {
		return err
	}
	err = d.corpus.Each(func(_ traffic.Capture, r *traffic.Reader) error {
		return classifier.ClassifyCapture(ctx, r, func(flow *native.Flow) error {
			d.Classified[flow.Verdicts[0].Name(d.model.Classes)]++
			return nil
		})
	})
	fmt.Fprint(d.story, "3. classify  the flows on this host:")
	for _, class := range d.model.Classes {
		fmt.Fprintf(d.story, " %d %s,", d.Classified[class], class)
	}
	fmt.Fprintf(d.story, " %d %s\n", d.Classified[model.UnknownName], model.UnknownName)
	return err
}

func (d *demo) verify(ctx context.Context) (err error) {
	fmt.Fprint(d.story, "4. deploy    over P4Runtime, and verify every packet on the switch\n\n")
	d.Verify, err = conformance.Verify(ctx, d.bundle, d.corpus, conformance.Options{Switch: d.on, Progress: d.console.progress("verifying")})
	return err
}

func (d *demo) conclude(w io.Writer) {
	printResult(w, d.Verify)
	fmt.Fprintf(w, "\nThe P4 is in %s. It was executed on %s.\n", d.P4, d.Verify.EngineDetail)
	fmt.Fprintf(w, "Next, try a capture of your own: wiresum classify %s FILE.pcap\n", shellWord(filepath.Dir(d.P4)))
}
