package rollout

import (
	"context"
	"fmt"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
)

// goLive makes a model live, together with the rules of a config if there is one.
// Only its last write changes what a packet meets. It keeps state up to date.
func goLive(ctx context.Context, w device.Writer, state *device.State, live device.Live, config *device.Config) error {
	rules := state.Rules
	if config != nil && state.Signature.Drives(bundle.Classifier) {
		if next, differ := state.RulesFor(config, live); differ {
			if err := w.WriteRules(ctx, next); err != nil {
				return err
			}
			rules = next
		}
	}
	if live == state.Live && rules.RuleBank == state.RuleBank {
		return nil
	}
	if err := w.WriteLive(ctx, live, rules); err != nil {
		return err
	}
	state.Live, state.Rules = live, rules
	return nil
}

// apply is goLive, and then the config's ports. It returns the number of settings that changed.
func apply(
	ctx context.Context, w device.Writer, state *device.State, live device.Live, config *device.Config,
) (int, error) {
	changed := len(configChanges(state, config))
	if err := goLive(ctx, w, state, live, config); err != nil || config == nil {
		return 0, err
	}
	if err := w.WritePorts(ctx, state, *config); err != nil {
		return 0, fmt.Errorf("version %d is live, but the config's ports were not all set: %w", live.Version, err)
	}
	return changed, nil
}
