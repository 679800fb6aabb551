package wiresum

import (
	"context"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// DeployOptions are the choices of a deployment.
type DeployOptions struct {
	rollout.Options
	Program bmv2.Program
	Observer
}

// Deploy loads a bundle's program onto the devices that lack it, and makes its
// model live on all. It returns an outcome for each, unless none was reached.
func Deploy(ctx context.Context, b *bundle.Bundle, fleet rollout.Fleet, o DeployOptions) ([]rollout.Outcome, error) {
	b, err := host(ctx, b, o.Program, o.Observer)
	if err != nil {
		return nil, err
	}
	o.Exact = o.Exact || o.Program.Own()
	return fleet.Deploy(ctx, b, o.Options)
}

// host returns the bundle as a device is to run it.
func host(ctx context.Context, b *bundle.Bundle, program bmv2.Program, observer Observer) (*bundle.Bundle, error) {
	b, err := targets.Current(ctx, b)
	if err != nil {
		return nil, err
	}
	b, warnings, err := program.Host(ctx, b)
	observer.warn(warnings...)
	return b, err
}
