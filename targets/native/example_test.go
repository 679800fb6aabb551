package native_test

import (
	"encoding/hex"
	"fmt"
	"log"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
)

func ExampleEngine_Classify() {
	b := mostlySmallOrLarge() // a program would call bundle.Open
	engine, err := native.New(b)
	if err != nil {
		log.Fatal(err)
	}

	received := []traffic.Record{udp(40), udp(1400), udp(1400), {Link: traffic.Ethernet, Data: make([]byte, 60)}}
	results := make([]native.Result, 0, len(received)) // reused, so that no batch allocates
	for _, r := range engine.Classify(results[:0], received) {
		if r.Skip != traffic.NotSkipped {
			fmt.Println("skipped:", r.Skip)
			continue
		}
		fmt.Printf("packet %d of its flow: %s\n", r.Packets, r.Verdict.Name(b.Model.Classes))
	}
	// Output:
	// packet 1 of its flow: sensor
	// packet 2 of its flow: bulk
	// packet 3 of its flow: bulk
	// skipped: not_ip
}

// mostlySmallOrLarge has one unit, which counts large packets minus small ones.
func mostlySmallOrLarge() *bundle.Bundle {
	compiled, err := compiler.Compile(&model.Model{
		Kind: model.MLP, Classes: []string{"sensor", "bulk"}, Window: model.DefaultWindow,
		Features: traffic.Features{{Name: "size", Axes: []traffic.Axis{{Field: traffic.Size, Edges: []uint16{500}}}}},
		Layers: []model.Layer{
			{Activation: model.Sign, Bias: []float64{0}, Weights: [][]float64{{-1}, {1}}},
			{Activation: model.Identity, Bias: []float64{0, 0}, Weights: [][]float64{{-1, 1}}},
		},
		Decision: model.Decision{Rule: model.Margin, Threshold: 1},
	}, compiler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	b, err := native.Build(compiled, bundle.Frame{})
	if err != nil {
		log.Fatal(err)
	}
	return b
}

// udp returns the headers of a datagram, which are all that the engine reads.
func udp(ipLength int) traffic.Record {
	const ethernet, addresses, ports = "020000000002020000000001" + "0800", "c0000201c0000202", "c0001633"
	frame, _ := hex.DecodeString(fmt.Sprintf("%s4500%04x0000000040110000%s%s", ethernet, ipLength, addresses, ports))
	return traffic.Record{Link: traffic.Ethernet, Data: frame, WireLength: 14 + ipLength}
}
