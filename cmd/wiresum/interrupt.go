package main

import (
	"context"
	"slices"
)

// readingContext is the context for reading captures. Ctrl-C is how a live
// capture ends, as in "tcpdump -w - | wiresum classify firmware -", so standard
// input is still read to its end, and reported. A second Ctrl-C ends the process.
func readingContext(ctx context.Context, captures []string) context.Context {
	if slices.Contains(captures, "-") {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// save leaves the old file if the command was interrupted, however little work remained.
func save(ctx context.Context, result interface{ Save(path string) error }, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return result.Save(path)
}

// interruptible abandons work when ctx ends. It is for work that takes no
// context, and leaves nothing to clean up.
func interruptible[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
