package netsim

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// Run is a topology with what a simulation of it measured.
type Run struct {
	Name       string        `json:"name"` // the topology file's, which for a generated one is its seed
	Engine     Engine        `json:"engine"`
	Seed       uint64        `json:"seed"` // of the losses on lossy links
	CPUSeconds float64       `json:"cpu_seconds"`
	Topology   Topology      `json:"topology"`
	Flows      []FlowResult  `json:"flows"`  // in the topology's order
	Queues     []QueueResult `json:"queues"` // by port, as Link numbers them
}

// FlowResult is how a flow fared, from its start until it finished or was stopped.
type FlowResult struct {
	RTT        float64 `json:"rtt"`                  // ms, the mean of the sender's estimates; 0 if it never connected
	Rate       float64 `json:"rate"`                 // Mbit/s of payload, delivered in order
	Completion float64 `json:"completion,omitempty"` // seconds until its last byte arrived; 0 if none did
}

// QueueResult is how full a port's queue was.
type QueueResult struct {
	Use   float64 `json:"use"` // the mean over time, as a share of its size
	Drops int64   `json:"drops,omitempty"`
}

// A run is stored as one line of JSON, so files of runs can be joined with cat.
type storedRun struct {
	jsonfile.Header
	Run
}

var runHeader = jsonfile.Header{Format: "wiresum-tcp-run", Version: 1}

const runSuffix = ".jsonl"

func (r *Run) record(n *network.Network, outcome network.Outcome) {
	r.CPUSeconds = rounded(outcome.CPU.Seconds())
	for i, flow := range outcome.Flows {
		active := cmp.Or(flow.Finished, n.Flows[i].Stop) - n.Flows[i].Start
		result := FlowResult{
			RTT:  rounded(float64(flow.MeanRTT) / float64(time.Millisecond)),
			Rate: rounded(float64(flow.Delivered) * 8e-6 / active.Seconds()),
		}
		if flow.Finished > 0 {
			result.Completion = active.Seconds()
		}
		r.Flows = append(r.Flows, result)
	}
	for i, port := range outcome.Ports {
		r.Queues = append(r.Queues, QueueResult{Use: rounded(port.MeanBytes / float64(n.Ports[i].Limit)), Drops: port.Drops})
	}
}

func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

func (r *Run) save(path string) error {
	return atomicfile.Stream(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(storedRun{runHeader, *r}) })
}

// ReadRuns reads a file of runs, gzipped if its name ends in .gz, or all the
// .jsonl and .jsonl.gz files of a directory, in the order of their names.
func ReadRuns(path string) ([]Run, error) {
	files, err := findFiles(path, runSuffix, runSuffix+".gz")
	if err != nil {
		return nil, err
	}
	var runs []Run
	for _, file := range files {
		more, err := readRunFile(file)
		if err != nil {
			return nil, err
		}
		runs = append(runs, more...)
	}
	return runs, nil
}

// findFiles returns path if it is a file, or else its files with one of the suffixes.
func findFiles(path string, suffixes ...string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && name[0] != '.' && slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(name, s) }) {
			files = append(files, filepath.Join(path, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no %s files", path, strings.Join(suffixes, " or "))
	}
	return files, nil
}

func readRunFile(path string) ([]Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return decodeRuns(path, text)
}

func decodeRuns(name string, text io.Reader) ([]Run, error) {
	var runs []Run
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, jsonfile.MaxSize)
	for number := 1; lines.Scan() && lines.Err() == nil; number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		place := fmt.Sprintf("%s, line %d", name, number)
		var stored storedRun
		if err := runHeader.Decode(place, lines.Bytes(), &stored); err != nil {
			if stored.Format == "" && len(runs) == 0 && strings.HasSuffix(name, ".json") {
				err = fmt.Errorf("%w; if it is a topology, make a run of it with tcp simulate", err)
			}
			return nil, err
		}
		if err := stored.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		runs = append(runs, stored.Run)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s holds no runs", name)
	}
	return runs, nil
}

func (r *Run) check() error {
	n, err := r.Topology.resolve()
	switch {
	case err != nil:
		return err
	case len(r.Flows) != len(n.Flows) || len(r.Queues) != len(n.Ports):
		return fmt.Errorf("it has results for %d flows and %d queues, but its topology has %d and %d",
			len(r.Flows), len(r.Queues), len(n.Flows), len(n.Ports))
	case slices.ContainsFunc(r.Flows, func(f FlowResult) bool { return min(f.RTT, f.Rate, f.Completion) < 0 }):
		return errors.New("a flow's result is negative")
	case slices.ContainsFunc(r.Queues, func(q QueueResult) bool { return q.Use < 0 || q.Use > 1 }):
		return errors.New("a queue's use is outside 0 to 1")
	}
	return nil
}
