// Package p4text has what both the makers and the users of a P4Info need.
package p4text

import (
	"regexp"
	"slices"
	"strings"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
)

// The protobuf library adds a space after some field names on purpose, and
// differently in each build, while bundles must be the same bytes every time.
var fieldName = regexp.MustCompile(`(?m)^( *[^ :]+:) +`)

// Marshal returns a message in protobuf's text format.
func Marshal(m proto.Message) []byte {
	return fieldName.ReplaceAll([]byte(prototext.MarshalOptions{Multiline: true}.Format(m)), []byte("$1 "))
}

// FindFirmware returns the signature of wiresum's part of a program, and the
// prefix of the names of its tables and counters. Both are empty if there is none.
func FindFirmware(info *p4configv1.P4Info) (signature bundle.Signature, prefix string) {
	for _, table := range info.GetTables() {
		brief := table.GetPreamble().GetDoc().GetBrief()
		prefix, isLive := strings.CutSuffix(table.GetPreamble().GetName(), "live")
		if isLive && strings.HasPrefix(brief, bundle.SignaturePrefix) {
			return bundle.Signature(brief), prefix
		}
	}
	return "", ""
}

// The files in which a bundle has its P4Info.
const (
	TextFile   = "p4info.txtpb"
	BinaryFile = "p4info.bin"
)

// Add puts a P4Info into a bundle.
func Add(b *bundle.Bundle, info *p4configv1.P4Info) (err error) {
	b.Files[TextFile] = Marshal(info)
	b.Files[BinaryFile], err = proto.MarshalOptions{Deterministic: true}.Marshal(info)
	return err
}

// Blind reports whether a program has a classifier that reads payloads, and gives it none.
func Blind(info *p4configv1.P4Info) bool {
	return slices.ContainsFunc(info.GetTables(), func(t *p4configv1.Table) bool {
		return t.GetPreamble().GetDoc().GetBrief() == "without WIRESUM_PAYLOAD"
	})
}
