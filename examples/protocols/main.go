// Command protocols rebuilds the built-in model, and scores it with whole sources held out.
//
//	go run ./examples/protocols CORPUS -o model/protocols/protocols.gob.gz
//	go run ./examples/protocols CORPUS
//
// CORPUS has a folder for each protocol, and in it a capture for each source. The
// project's own recordings are added to it, so run this from the root of the repository.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/protocols"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/mlp"
)

var options = mlp.Options{Steps: 30_000, Threshold: new(1.5)}

func main() {
	output := pflag.StringP("output", "o", "", "train on all sources, and write the model to this `file`")
	corpusAlone := pflag.Bool("default", false, "score what `wiresum train` makes of the corpus alone, with its defaults")
	pflag.Parse()
	if pflag.NArg() != 1 {
		log.Fatal("usage: protocols CORPUS [-o FILE]")
	}
	all, err := readSources(pflag.Arg(0))
	switch {
	case err != nil:
	case *output != "":
		err = rebuild(all, *output)
	default:
		err = score(os.Stdout, all, *corpusAlone)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func train(data *traffic.Dataset, options mlp.Options) (*model.Model, error) {
	study, err := accuracy.Train(context.Background(), data, func(ctx context.Context, data *traffic.Dataset, _ func(int, int)) (*model.Model, error) {
		return mlp.Train(ctx, data, options)
	}, accuracy.Options{})
	if err != nil {
		return nil, err
	}
	return study.Model, nil
}

func rebuild(all []flow, path string) error {
	data, err := dataset(all, func(flow) bool { return true })
	if err != nil {
		return err
	}
	m, err := train(data, options)
	if err != nil {
		return err
	}
	fmt.Printf("%d classes from %d flows, with a settling margin of %g\n", len(m.Classes), len(data.Samples), m.Decision.Settle)
	return atomicfile.Stream(path, func(w io.Writer) error { return protocols.Write(w, m) })
}
