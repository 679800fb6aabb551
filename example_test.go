package wiresum_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/softswitch"
)

func Example() {
	ctx := context.Background()
	dir := check(os.MkdirTemp("", "firmware"))
	defer os.RemoveAll(dir)

	compiled := check(wiresum.Compile(ctx, "model/testdata/v1.json", dir, wiresum.CompileOptions{Target: bundle.BMv2}))

	result := check(wiresum.Verify(ctx, compiled.Bundle, []string{"examples/iot/captures/coap"}, wiresum.VerifyOptions{}))
	fmt.Println("failed checks:", result.Err())

	sw := check(softswitch.Start(softswitch.Options{}))
	defer sw.Close()
	client := check(p4rt.Dial(sw.Addr(), p4rt.Options{}))
	defer client.Close()
	fleet := rollout.Fleet{Devices: []device.Device{client}}
	fmt.Println("live: version", check(wiresum.Deploy(ctx, compiled.Bundle, fleet, wiresum.DeployOptions{}))[0].Version)
	// Output:
	// failed checks: <nil>
	// live: version 1
}

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
