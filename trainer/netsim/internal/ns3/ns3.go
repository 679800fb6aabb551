// Package ns3 simulates a network in ns-3, through a driver that it builds on
// first use.
package ns3

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed" // for the driver's source
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

//go:embed driver/driver.cc
var source string

// Driver is the path of a built driver.
type Driver string

// Build returns the driver in the user's cache, compiling it if it is not there.
func Build(ctx context.Context) (Driver, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "wiresum")
	path := filepath.Join(dir, fmt.Sprintf("ns3-driver-%.8x", sha256.Sum256([]byte(source))))
	if _, err := os.Stat(path); err == nil {
		return Driver(path), nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	// Shards may build at the same time, so each renames a whole file into place.
	scratch, err := os.MkdirTemp(dir, "build")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	built := filepath.Join(scratch, "driver")
	compiler := exec.CommandContext(ctx, "c++", "-std=c++17", "-O2", "-Wfatal-errors", "-o", built, "-x", "c++", "-",
		"-lns3-internet", "-lns3-point-to-point", "-lns3-network", "-lns3-core")
	compiler.Stdin = strings.NewReader(source)
	if output, err := compiler.CombinedOutput(); err != nil {
		return "", failure(ctx, "cannot build the ns-3 driver, which needs g++ and libns3-dev", err, output)
	}
	return Driver(path), os.Rename(built, path)
}

// Simulate runs the network to its end.
func (d Driver) Simulate(ctx context.Context, n *network.Network) (network.Outcome, error) {
	var stdout, stderr bytes.Buffer
	driver := exec.CommandContext(ctx, string(d))
	driver.Stdin, driver.Stdout, driver.Stderr = scenario(n), &stdout, &stderr
	if err := driver.Run(); err != nil {
		return network.Outcome{}, failure(ctx, "ns-3 failed", err, stderr.Bytes())
	}
	outcome := network.Outcome{
		Flows: make([]network.FlowOutcome, len(n.Flows)),
		Ports: make([]network.PortOutcome, len(n.Ports)),
		CPU:   driver.ProcessState.UserTime() + driver.ProcessState.SystemTime(),
	}
	if err := parse(&stdout, outcome); err != nil {
		return network.Outcome{}, fmt.Errorf("cannot read what ns-3 printed: %w", err)
	}
	return outcome, nil
}

func failure(ctx context.Context, what string, err error, output []byte) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w\n%s", what, err, bytes.TrimSpace(output))
}

func scenario(n *network.Network) *bytes.Buffer {
	text := new(bytes.Buffer)
	fmt.Fprintln(text, network.Segment, network.Buffer, n.Seed, int64(n.Duration), n.Nodes, len(n.Ports))
	for _, port := range n.Ports {
		fmt.Fprintln(text, port.Node, port.Rate, int64(port.Delay), port.Limit, port.Loss)
	}
	fmt.Fprintln(text, len(n.Flows))
	for _, flow := range n.Flows {
		fmt.Fprintln(text, flow.Algorithm, int64(flow.Start), int64(flow.Stop), flow.Bytes, len(flow.Path))
		for _, port := range flow.Path {
			fmt.Fprintln(text, port)
		}
	}
	return text
}

func parse(text *bytes.Buffer, into network.Outcome) error {
	for i := range into.Flows {
		flow := &into.Flows[i]
		if _, err := fmt.Fscanln(text, &flow.Delivered, &flow.MeanRTT, &flow.Finished); err != nil {
			return err
		}
	}
	for i := range into.Ports {
		port := &into.Ports[i]
		if _, err := fmt.Fscanln(text, &port.MeanBytes, &port.Drops); err != nil {
			return err
		}
	}
	return nil
}
