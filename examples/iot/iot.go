// Package iot embeds the example data: AMQP, CoAP, MQTT and other traffic,
// recorded from real clients and servers. See examples/README.md.
package iot

import (
	"embed"
	"io/fs"
)

//go:embed captures
var embedded embed.FS

// Captures returns a folder per class (amqp, coap, mqtt and other), each with
// one gzip-compressed pcap file per recording run.
func Captures() fs.FS {
	captures, err := fs.Sub(embedded, "captures")
	if err != nil {
		panic(err) // only for an invalid name
	}
	return captures
}
