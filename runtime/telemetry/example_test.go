package telemetry_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/softswitch"
	"github.com/wiresum/wiresum/runtime/telemetry"
)

func ExampleWatcher() {
	sw, err := softswitch.Start(softswitch.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer sw.Close()
	client, _ := p4rt.Dial(sw.Addr(), p4rt.Options{})
	defer client.Close()

	watcher, _ := telemetry.NewWatcher([]device.Device{client}, telemetry.Options{Restore: true})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	watcher.Run(ctx, func(event telemetry.Event) {
		switch event.Kind {
		case telemetry.KindVerdict:
			fmt.Println(event.Source, "is", event.Class)
		case telemetry.KindDown:
			fmt.Println("down:", event.Reason)
			stop()
		}
	})
	// Output: down: the device runs no program, or its device id is not 0
}
