//go:build linux

package netns

import (
	"bytes"
	"fmt"
	"os/exec"
)

// Process is a command that was started in a namespace.
type Process struct {
	done chan struct{}
	err  error
}

// Start starts cmd in the namespace, where it runs until it exits, its context
// ends or the namespace is closed. Wait on the result, never on cmd.
// Leave Pdeathsig unset: the thread that starts cmd ends at once.
func (n *Namespace) Start(cmd *exec.Cmd) (*Process, error) {
	if err := n.enter(cmd.Start, "net", "pid"); err != nil {
		return nil, err
	}
	p := &Process{done: make(chan struct{})}
	// The keeper cannot exit until every process inside has been reaped.
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// Done is closed when the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process and returns what [exec.Cmd.Wait] did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Output runs cmd in the namespace and returns its standard output.
// An error quotes the command and its standard error.
func (n *Namespace) Output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := n.Start(cmd)
	if err == nil {
		err = p.Wait()
	}
	if err != nil {
		err = fmt.Errorf("%.200s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), err
}

// Run runs a short command, such as ip or tc, for its effect.
func (n *Namespace) Run(name string, args ...string) error {
	_, err := n.Output(exec.Command(name, args...))
	return err
}
