package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance/windows"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/window"
	"github.com/wiresum/wiresum/targets/xdp/rwndxdp"
)

// This file is what compile, export, verify, deploy and update do with a window policy.

func isPolicy(name string) bool { return name == embeddedPolicy || rwnd.IsFile(name) }

// refuseForPolicy fails if one of these flags, which are a classifier's, was given.
func refuseForPolicy(cmd *cobra.Command, flags ...string) error {
	if i := slices.IndexFunc(flags, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s does not apply to a window policy", flags[i])
	}
	return nil
}

type policyOutput struct {
	Output  string        `json:"output"`
	Target  bundle.Target `json:"target,omitempty"`
	States  int           `json:"states,omitzero"`
	Windows []uint32      `json:"windows"`
	Files   []string      `json:"files,omitempty"`
}

func (f *compileFlags) compilePolicy(cmd *cobra.Command, c *console, name, output string) error {
	p, err := openPolicy(name)
	if err := cmp.Or(err, refuseForPolicy(cmd, "lowering", "bits", "frac", "tanh", "no-rescale", "slots", "idle", "reserve", "like", "fit")); err != nil {
		return err
	}
	b, err := window.Build(cmd.Context(), p, f.target, f.frontend)
	if err != nil {
		return err
	}
	if err := b.Save(output); err != nil {
		return err
	}
	return report(c, policyOutput{output, b.Target, rwnd.Rows, p.Windows, slices.Sorted(maps.Keys(b.Files))}, func(w io.Writer) {
		fmt.Fprintf(w, "Compiled the policy for %s, to a table of %d states. Wrote %s.\n", b.Target, rwnd.Rows, output)
	})
}

func exportPolicy(c *console, name, output string) error {
	p, err := openPolicy(name)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(output, p.ONNX()); err != nil {
		return err
	}
	return report(c, policyOutput{Output: output, Windows: p.Windows}, func(w io.Writer) { fmt.Fprintf(w, "Wrote %s.\n", output) })
}

// orPolicyBundle lets the bundle of a policy, which needs no data, stand alone.
func orPolicyBundle(otherwise cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || !bundle.IsPolicy(args[0]) {
			return otherwise(cmd, args)
		} else if len(args) > 1 {
			return errors.New("a policy's bundle takes no DATA: it is verified on traffic that visits every state")
		}
		return nil
	}
}

func (f *verifyFlags) verifyPolicy(cmd *cobra.Command, c *console, dir string) error {
	b, err := window.Open(dir)
	if err := cmp.Or(err, refuseForPolicy(cmd, "device", "replace", "min-agreement", "min-macro-f1", "junit", "html", "frontend", "program", "bmv2-json")); err != nil {
		return err
	}
	r, err := windows.Verify(cmd.Context(), b, string(f.options.Switch))
	if err != nil {
		return err
	}
	if err := report(c, r, func(w io.Writer) {
		fmt.Fprintf(w, "engine\t%s\npackets\t%d, of which %d have their window lowered\nmismatches\t%d\n", r.Engine, r.Packets, r.Lowered, r.Mismatches)
		fmt.Fprintf(w, "states\t%d of %d visited\nfloat agreement\t%s\n", r.States, rwnd.Rows, percent(r.FloatAgreement))
	}); err != nil || r.Err() == nil {
		return err
	}
	return failedCheck{r.Err()}
}

// interfacesOf returns the flags of interfaceFlags.
func interfacesOf(cmd *cobra.Command) (pins string, interfaces []string) {
	interfaces, _ = cmd.Flags().GetStringSlice("interface") // cannot fail where they are registered
	return cmd.Flag("pin-dir").Value.String(), interfaces
}

type policyOutcome struct {
	Device   string `json:"device"`
	Version  uint32 `json:"version"`
	Previous uint32 `json:"previous"`
}

// rollOutPolicy is deploy, or without install update.
func (f *modelFlags) rollOutPolicy(cmd *cobra.Command, c *console, dir string, install bool) error {
	b, err := window.Open(dir)
	if err := cmp.Or(err, f.ports.check(), refuseForPolicy(cmd, "config", "force", "dry-run", "emit", "canaries", "soak", "max-shift", "min-verdicts", "frontend", "program", "bmv2-json")); err != nil {
		return err
	}
	if install && len(f.ports.rates) == 0 {
		return errors.New("name the ports to control and their capacities, as in --port eth0=100")
	}
	return f.devices.with(func(fleet rollout.Fleet) error {
		outcomes, failure := askEach(fleet, func(d device.Device) (*policyOutcome, error) {
			before, after, err := f.updatePolicy(cmd, d, b, install)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", d.Name(), err)
			}
			return &policyOutcome{d.Name(), after.Version, before.Version}, nil
		})
		if errors.Is(failure, rwnd.ErrReadBack) {
			failure = failedCheck{failure}
		}
		return cmp.Or(failure, report(c, fleetReport[*policyOutcome]{outcomes, errorText(failure)}, func(w io.Writer) {
			for _, o := range outcomes {
				if o.Version == o.Previous {
					fmt.Fprintf(w, "%s\tthe policy is live already, as version %d\n", o.Device, o.Version)
				} else {
					fmt.Fprintf(w, "%s\tversion %d of the policy is live\n", o.Device, o.Version)
				}
			}
			f.ports.print(w)
		}))
	})
}

func (f *modelFlags) updatePolicy(cmd *cobra.Command, d device.Device, b *window.Bundle, install bool) (before, after rwnd.Live, err error) {
	var (
		limiter  rwnd.Device
		firmware *window.Bundle
		object   []byte
	)
	if install {
		firmware, object = b, b.Files[window.ObjectFile]
	}
	switch client, isSwitch := d.(*p4rt.Client); {
	case isSwitch != (b.Target == bundle.BMv2):
		err = fmt.Errorf("a bundle for %s does not run on it", b.Target)
	case isSwitch:
		limiter, err = client.OpenWindows(cmd.Context(), firmware, f.options.Replace)
	default:
		pins, interfaces := interfacesOf(cmd)
		limiter, err = rwndxdp.Open(pins, interfaces, object)
	}
	if err != nil {
		return before, after, err
	}
	defer limiter.Close()
	rates, err := rwnd.Rates(limiter, f.ports.rates)
	if err != nil {
		return before, after, err
	}
	return rwnd.Update(cmd.Context(), limiter, b.Table, rates, f.ports.rtt)
}

// removePolicy is the part of undeploy that takes the window firmware off.
func removePolicy(cmd *cobra.Command) (bool, error) { return rwndxdp.Remove(interfacesOf(cmd)) }
