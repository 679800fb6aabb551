package ggnn

import (
	"context"

	"github.com/wiresum/wiresum/trainer/netsim"
)

// ReadExamples is Examples of the runs in some files.
func ReadExamples(ctx context.Context, paths []string, progress func(done, total int)) ([]Example, error) {
	var runs []netsim.Run
	for _, path := range paths {
		more, err := netsim.ReadRuns(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, more...)
	}
	return Examples(ctx, runs, progress)
}
