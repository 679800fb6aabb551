//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/wiresum/wiresum/examples/internal/lab"
)

func judge(out io.Writer, w *lab.Watcher) (err error) {
	const rounds = 3
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "session\tsource\tdestination\tmodel\twatch said")
	for _, s := range services {
		flows := w.FlowsTo(s.port)
		if want := rounds * len(s.sessions); len(flows) != want {
			err = errors.Join(err, fmt.Errorf("watch told of %d of the %d %s sessions", len(flows), want, s.class))
		}
		for _, e := range flows {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", s.class, e.Source, e.Destination, e.Version, e.Class)
			if e.Class != s.class {
				err = errors.Join(err, fmt.Errorf("watch called the %s session from %s %s", s.class, e.Source, e.Class))
			}
		}
	}
	return errors.Join(err, table.Flush())
}
