package p4rt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/wiresum/wiresum/runtime/device"
)

// explain turns the failure of a call into its cause.
func (c *Client) explain(doing string, err error) error {
	s := status.Convert(err)
	message := s.Message()
	switch {
	case s.Code() == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s: the device gave no answer within %s (%w)", doing, c.options.Timeout, context.DeadlineExceeded)
	case s.Code() == codes.Canceled || errors.Is(err, context.Canceled):
		return fmt.Errorf("%s: %w", doing, context.Canceled)
	case s.Code() == codes.PermissionDenied:
		return fmt.Errorf("%s: %w to another controller", doing, device.ErrLostLock)
	case s.Code() == codes.Unavailable && (strings.Contains(message, "tls:") || strings.Contains(message, "x509:")):
		return fmt.Errorf("%s: TLS failed; check the certificates: %s", doing, message)
	case s.Code() == codes.Unavailable && strings.Contains(message, "Error while dialing"):
		return fmt.Errorf("%s: cannot reach the device: %s", doing, message)
	case s.Code() == codes.Unavailable && c.options.TLS != nil:
		return fmt.Errorf("%s: the connection was closed; if that happens at once, the device refuses the client certificate or wants one: %s", doing, message)
	case s.Code() == codes.Unavailable:
		return fmt.Errorf("%s: the connection was closed; if that happens at once, the device may want TLS: %s", doing, message)
	}
	return fmt.Errorf("%s: %s (%s)", doing, message, s.Code())
}

// explainWrite names the first update of a batch that failed, by its table and entry.
func (c *Client) explainWrite(s *schema, updates []*p4v1.Update, err error) error {
	var first error
	failed := 0
	for i, detail := range status.Convert(err).Details() {
		result, ok := detail.(*p4v1.Error)
		if !ok || i >= len(updates) || codes.Code(result.GetCanonicalCode()) == codes.OK {
			continue
		}
		if failed++; first == nil {
			first = s.explainUpdate(updates[i], result)
		}
	}
	if first == nil {
		return c.explain("writing", err)
	}
	return fmt.Errorf("%d of %d writes failed, the first in %w", failed, len(updates), first)
}

func (s *schema) explainUpdate(update *p4v1.Update, result *p4v1.Error) error {
	code := codes.Code(result.GetCanonicalCode())
	cause := fmt.Sprintf("%s (%s)", result.GetMessage(), code)
	entry := update.GetEntity().GetTableEntry()
	t, known := s.byID[entry.GetTableId()]
	if !known {
		return fmt.Errorf("the digest configuration: %s", cause)
	}
	// BMv2 says UNKNOWN where the specification has RESOURCE_EXHAUSTED.
	if update.GetType() == p4v1.Update_INSERT && (code == codes.Unknown || code == codes.ResourceExhausted) {
		cause = fmt.Sprintf("the table seems full, at %d entries: %s", t.info.GetSize(), cause)
	}
	return fmt.Errorf("table %s, %s of %s: %s", t.name(), strings.ToLower(update.GetType().String()), t.describe(entry), cause)
}
