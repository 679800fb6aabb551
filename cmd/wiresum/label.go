package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/csvout"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
)

// labelRule gives a class to the flows of a match.
type labelRule struct {
	class string
	traffic.Match
	flows int
}

// labelling is the label command, and its report.
type labelling struct {
	Path       string         `json:"labels"`
	Flows      int            `json:"flows"`
	ByRule     int            `json:"by_rule"`
	ByModel    int            `json:"by_model"`
	Unlabelled int            `json:"unlabelled"`
	Classes    map[string]int `json:"classes"`

	rules []labelRule
	model string
}

func labelCommand(c *console) *cobra.Command {
	l := &labelling{Classes: map[string]int{}}
	var rules []string
	cmd := &cobra.Command{
		Use:   "label CAPTURE... -o CSV",
		Short: "Label the flows of mixed captures, for train --labels",
		Long: `Label each flow by the first of your rules that matches it, or else by the settled
verdict of the built-in model. The column labelled_by says which. Flows that
neither labels are listed as unknown, which is no class; fill in those that you know.

A match is words for a transport, an address or a network, and a port or a range
of ports. The network and the port must be those of the same end.`,
		Example: `  wiresum label office.pcap -o labels.csv --rule 'cameras=10.1.7.0/24' --rule 'voice=udp 10000-20000'`,
		Args:    arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := l.parseRules(rules); err != nil {
				return err
			}
			b, errModel := wiresum.OpenClassifier(l.model)
			corpus, errFind := labelsFlag{}.find(c, args...)
			if err := errors.Join(errModel, errFind); err != nil {
				return err
			}
			if err := atomicfile.Stream(l.Path, func(w io.Writer) error {
				out := csvout.New(w, "file", "protocol", "source", "source_port", "destination", "destination_port", "start", "packets", "class", "labelled_by")
				err := classification{maxFlows: native.DefaultMaxFlows}.run(readingContext(cmd.Context(), args), c, b, corpus, func(r flowRow) error {
					return out.Text(r.File, r.Protocol).Address(r.Source).Int(int64(r.SourcePort)).Address(r.Destination).
						Int(int64(r.DestinationPort)).Time(r.Start).Int(int64(r.Packets)).Text(l.label(r)).EndRow()
				})
				return errors.Join(err, out.Flush())
			}); err != nil {
				return err
			}
			for _, rule := range l.rules {
				if rule.flows == 0 {
					c.warn(fmt.Sprintf("the rule %s=%s labels no flow", rule.class, rule))
				}
			}
			return report(c, l, l.print)
		},
	}
	cmd.Flags().StringVarP(&l.Path, "output", "o", "", "write the labels to this `file`")
	cmd.Flags().StringArrayVar(&rules, "rule", nil, "label the flows of a match, as `NAME=MATCH`; repeat it for more")
	cmd.Flags().StringVar(&l.model, "model", wiresum.EmbeddedClassifier, "the `MODEL` that labels what no rule matches")
	require(cmd, "output")
	return cmd
}

func (l *labelling) parseRules(texts []string) error {
	for _, text := range texts {
		class, words, _ := strings.Cut(text, "=")
		match, err := traffic.ParseMatch(words)
		if class = strings.TrimSpace(class); class == "" || words == "" {
			err = errors.New("a rule is NAME=MATCH, such as voice=udp/5060")
		}
		if err != nil {
			return fmt.Errorf("--rule %q: %w", text, err)
		}
		l.rules = append(l.rules, labelRule{class: class, Match: match})
	}
	return nil
}

func (l *labelling) label(r flowRow) (class, by string) {
	l.Flows++
	switch i := slices.IndexFunc(l.rules, func(rule labelRule) bool { return rule.Holds(r.key) }); {
	case i >= 0:
		class, by, l.ByRule = l.rules[i].class, "rule "+l.rules[i].String(), l.ByRule+1
		l.rules[i].flows++
	case r.Settled && r.Class != model.UnknownName:
		class, by, l.ByModel = r.Class, "model "+l.model, l.ByModel+1
	default:
		l.Unlabelled++
		return model.UnknownName, ""
	}
	l.Classes[class]++
	return class, by
}

func (l *labelling) print(w io.Writer) {
	fmt.Fprintf(w, "Wrote %d flows to %s: %d labelled by rule, %d by the model, and %d left unknown.\n",
		l.Flows, l.Path, l.ByRule, l.ByModel, l.Unlabelled)
	if len(l.Classes) > 0 {
		fmt.Fprintln(w, counts(l.Classes))
	}
}
