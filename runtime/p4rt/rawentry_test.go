package p4rt

import (
	"bytes"
	"net"
	"testing"

	"github.com/wiresum/wiresum/internal/tlsfiles"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/proto"
)

// FuzzRawEntry holds the decoder to the protobuf library's encoding, and then
// gives it the same bytes cut short and arbitrary ones.
func FuzzRawEntry(f *testing.F) {
	f.Add(uint32(0x02000001), uint32(2), []byte{1}, []byte{0x0a, 0x03, 0x12, 0x80})
	f.Fuzz(func(t *testing.T, table, id uint32, low, high []byte) {
		entity := tableEntity(&p4v1.TableEntry{TableId: table, Priority: 1, Metadata: high, Match: []*p4v1.FieldMatch{
			{FieldId: id, FieldMatchType: &p4v1.FieldMatch_Exact_{Exact: &p4v1.FieldMatch_Exact{Value: high}}},
			{FieldId: id + 1, FieldMatchType: &p4v1.FieldMatch_Range_{Range: &p4v1.FieldMatch_Range{Low: low, High: high}}},
		}, Action: &p4v1.TableAction{Type: &p4v1.TableAction_Action{Action: &p4v1.Action{ActionId: 9, Params: []*p4v1.Action_Param{{ParamId: id, Value: low}}}}}})
		response, _ := proto.Marshal(&p4v1.ReadResponse{Entities: []*p4v1.Entity{entity, entity}})
		right := 0
		err := eachEntry(response, func(e *rawEntry) error {
			exact, _ := find(e.keys, 0, id)
			bounds, _ := find(e.keys, 0, id+1)
			parameter, _ := find(e.parameters, 0, id)
			if e.table == table && len(e.keys) == 2 && bytes.Equal(exact.value, high) && bytes.Equal(bounds.value, low) && bytes.Equal(bounds.high, high) && bytes.Equal(parameter.value, low) {
				right++
			}
			return nil
		})
		ignore := func(*rawEntry) error { return nil }
		if err != nil || right != 2 || eachEntry(response[:len(response)-1], ignore) == nil {
			t.Errorf("%d of 2 entries were right (%v), or a cut went unnoticed", right, err)
		}
		_ = eachEntry(high, ignore) // must not panic
	})
}

func TestPlaintextNeedsLoopbackOrConsent(t *testing.T) {
	for host, want := range map[string]bool{"localhost": true, "127.0.0.2": true, "::1": true, "192.0.2.1": false, "localhost.example": false, "": false} {
		if tlsfiles.OnLoopback(net.JoinHostPort(host, "1")) != want {
			t.Errorf("%q: want %v", host, want)
		}
	}
	if _, err := Dial("192.0.2.1:9559", Options{}); err == nil { // Dial itself never connects
		t.Error("plaintext was allowed")
	}
}
