package wiresum

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/series"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

// VerifyOptions are the choices of a verification. With the zero VerifyOptions,
// a bundle runs on an engine that needs nothing but wiresum.
type VerifyOptions struct {
	conformance.Options
	Program bmv2.Program
	// Labels is a file that labels the captures' flows, in place of their folders.
	Labels string
	traffic.LabelOptions
	// Series says how to read the series of an LSTM.
	Series series.Options
	Warn   func(message string)
}

// ErrChanged means that a bundle was edited, and so is kept from a running device.
var ErrChanged = errors.New("changed after compiling, so the bundle does not go near a live device")

// Verify runs a bundle and compares it with fixed point and float. The data is
// captures or a table of features for a classifier, simulated runs for a TCP
// model, a series for an LSTM, and nothing for a window policy.
//
// An error means that the bundle could not be run. The result says whether it passed.
func Verify(ctx context.Context, b *bundle.Bundle, data []string, o VerifyOptions) (conformance.Result, error) {
	switch {
	case b.Kind == bundle.Rwnd && len(data) > 0:
		return nil, errors.New("a policy's bundle takes no DATA: it is verified on traffic that visits every state")
	case b.Kind == bundle.Rwnd:
		return conformance.VerifyRwnd(ctx, b, o.Options)
	case len(data) == 0:
		return nil, fmt.Errorf("%s is verified on DATA; name some after the bundle", b.Kind)
	case b.Kind == bundle.LSTM && len(data) > 1:
		return nil, errors.New("an LSTM is verified on one series")
	case b.Kind == bundle.LSTM:
		return conformance.VerifyLSTM(ctx, b, data[0], o.Series, o.Options)
	case b.Kind == bundle.TCP:
		m, err := ggnn.Decode(bundle.ModelFile, b.Files[bundle.ModelFile])
		if err != nil {
			return nil, err
		}
		examples, err := tcptrainer.ReadExamples(ctx, data, m.Shape, o.Progress)
		if err != nil {
			return nil, err
		}
		return conformance.VerifyTCP(b, examples, o.Options)
	case len(data) == 1 && featurecsv.IsTable(data[0]) && o.Labels == "":
		return o.verifyTable(ctx, b, data[0])
	}
	return o.verifyCaptures(ctx, b, data)
}

func (o VerifyOptions) verifyTable(ctx context.Context, b *bundle.Bundle, path string) (*conformance.Report, error) {
	if o.Device != nil || o.Program != (bmv2.Program{}) {
		return nil, fmt.Errorf("%s has no packets to run on a device or a program; give captures", path)
	}
	table, err := featurecsv.Read(path, b.Model.Declaration())
	if err != nil {
		return nil, err
	}
	return conformance.VerifyTable(ctx, b, table, o.Options)
}

func (o VerifyOptions) verifyCaptures(ctx context.Context, b *bundle.Bundle, data []string) (*conformance.Report, error) {
	corpus, err := FindCaptures(o.Warn, o.Labels, o.LabelOptions, data...)
	if err != nil {
		return nil, err
	}
	if o.Device != nil && len(o.Changed) > 0 {
		return nil, fmt.Errorf("%s %w", o.Changed[0], ErrChanged)
	}
	if b, err = host(ctx, b, o.Program, Observer{Warn: o.Warn}); err != nil {
		return nil, err
	}
	o.Exact = o.Exact || o.Device != nil && o.Program != bmv2.Program{}
	return conformance.Verify(ctx, b, corpus, o.Options)
}

// FindCaptures lists the captures under paths. Their flows are labelled by a file, if one is named, or else by folder.
func FindCaptures(
	warn func(message string), labels string, options traffic.LabelOptions, paths ...string,
) (*traffic.Corpus, error) {
	if i := slices.IndexFunc(paths, featurecsv.IsTable); i >= 0 {
		return nil, fmt.Errorf("%s is a table, and here captures are needed", paths[i])
	}
	corpus, err := traffic.Find(warn, paths...)
	if err != nil || labels == "" {
		return corpus, err
	}
	return corpus, corpus.ReadLabels(labels, options)
}
