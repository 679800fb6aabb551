package rollout_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/softswitch"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// trained stands in for bundle.Open.
func trained(seed uint64) *bundle.Bundle {
	compiled := check(compiler.Compile(modeltest.Paper(seed), compiler.Options{}))
	return check(bmv2.Build(context.Background(), compiled, bundle.Frame{Slots: 1024}, frontend.Builtin))
}

func Example() {
	ctx := context.Background()
	sw := check(softswitch.Start(softswitch.Options{}))
	defer sw.Close()
	client := check(p4rt.Dial(sw.Addr(), p4rt.Options{}))
	defer client.Close()

	fmt.Println("deployed version", check(rollout.Deploy(ctx, client, trained(1), rollout.Options{})).Version)
	fmt.Println("updated to version", check(rollout.Update(ctx, client, trained(2), rollout.Options{})).Version)
	fmt.Println("back on version", check(rollout.Rollback(ctx, client)).Version)
	// Output:
	// deployed version 1
	// updated to version 2
	// back on version 1
}

func ExampleFleet_Update() {
	ctx := context.Background()
	var fleet rollout.Fleet
	for range 2 {
		sw := check(softswitch.Start(softswitch.Options{}))
		defer sw.Close()
		client := check(p4rt.Dial(sw.Addr(), p4rt.Options{}))
		defer client.Close()
		fleet.Devices = append(fleet.Devices, client)
	}
	check(fleet.Deploy(ctx, trained(1), rollout.Options{}))

	config := &device.Config{
		Policy: device.DefaultPolicy, Treatments: map[string]device.Treatment{"unknown": {Drop: true}},
	}
	for _, outcome := range check(fleet.Update(ctx, trained(2), rollout.Options{Config: config})) {
		fmt.Println(outcome.Fate, "from", outcome.Previous, "to", outcome.Version)
	}
	// Output:
	// updated from 1 to 2
	// updated from 1 to 2
}
