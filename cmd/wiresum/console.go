package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// console keeps results on standard output, and all else on standard error.
type console struct {
	out, log io.Writer
	json     bool
}

// report prints a result, as JSON or through text, where tabs align columns.
func report[T any](c *console, result T, text func(w io.Writer)) error {
	if c.json {
		encoder := json.NewEncoder(c.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	text(w)
	return w.Flush()
}

func (c *console) warn(message string) { fmt.Fprintln(c.log, "warning:", message) }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress returns a function that draws a bar with the time left, if a person is watching.
func (c *console) progress(title string) func(done, total int) {
	if !isTerminal(c.log) {
		return func(int, int) {}
	}
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(c.log), progressbar.OptionSetDescription(title),
		progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
	return func(done, total int) {
		if bar.GetMax() != total {
			bar.ChangeMax(total)
		}
		_ = bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
