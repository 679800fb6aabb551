// Package frontend compiles P4_16 programs for the v1model architecture to
// BMv2 JSON and P4Info, either by itself or by running p4c.
package frontend

import (
	"context"
	"fmt"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
)

// Kind selects a compiler.
type Kind string

// The compilers. Both give tables, actions and their parts the same names.
const (
	Builtin Kind = "builtin" // needs no outside tool; accepts a subset of P4
	P4C     Kind = "p4c"     // runs p4c-bm2-ss from PATH
)

// Pipeline is what a P4Runtime client needs to configure a switch. The same
// sources give the same bytes, wherever they are kept.
type Pipeline struct {
	JSON     []byte
	P4Info   *p4configv1.P4Info
	Warnings []string
}

// Compile compiles the program at path. A fault in the program is reported as
// an [*Error].
func Compile(ctx context.Context, kind Kind, path string, includeDirs ...string) (*Pipeline, error) {
	switch kind {
	case Builtin:
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return compile(hostFS{}, path, includeDirs)
	case P4C:
		return runP4C(ctx, path, includeDirs)
	default:
		return nil, fmt.Errorf("unknown front end %q: choose %s or %s", kind, Builtin, P4C)
	}
}
