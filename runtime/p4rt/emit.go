package p4rt

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/runtime/device"
)

// TextWriter returns a writer that sends nothing to the device. It prints each
// request to out instead, as a p4.v1.WriteRequest in protobuf's text format.
//
// A line of "---" ends each. That is no protobuf on purpose: read as one
// message, the requests would be one batch, which a device may reorder.
func (c *Client) TextWriter(out io.Writer) device.Writer {
	var election *p4v1.Uint128
	if c.options.ElectionID != 0 {
		election = &p4v1.Uint128{Low: c.options.ElectionID}
	}
	requests := 0
	return &writer{client: c, send: func(_ context.Context, s *schema, updates []*p4v1.Update) error {
		for batch := range slices.Chunk(updates, maxBatch) {
			requests++
			request := &p4v1.WriteRequest{DeviceId: c.options.DeviceID, ElectionId: election, Updates: batch}
			if _, err := fmt.Fprintf(out, "# p4.v1.WriteRequest %d, to %s. Send the next only if this one succeeds.\n%s---\n",
				requests, s.tablesOf(batch), p4text.Marshal(request)); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (s *schema) tablesOf(updates []*p4v1.Update) string {
	var names []string
	for _, update := range updates {
		name := s.byID[update.GetEntity().GetTableEntry().GetTableId()].name()
		names = append(names, fmt.Sprintf("%q", strings.TrimPrefix(name, s.prefix)))
	}
	return strings.Join(slices.Compact(names), ", ")
}
