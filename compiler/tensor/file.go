package tensor

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/dataflow"
)

var header = jsonfile.Header{Format: "wiresum tensor network", Version: 1}

type file struct {
	jsonfile.Header
	Values compiler.Format `json:"values"`
	Network
}

// Encode returns the network's file. The same network gives the same bytes.
func (n *Network) Encode() ([]byte, error) { return jsonfile.Encode(file{header, ValueFormat(), *n}) }

// Decode reads the file of a network, which must have been made of the program. The name appears in errors.
func Decode(name string, data []byte, p *dataflow.Program) (*Network, error) {
	var f file
	if err := header.Decode(name, data, &f); err != nil {
		return nil, err
	}
	if f.Values != ValueFormat() || f.Program == nil || !reflect.DeepEqual(f.Program.Ops, p.Ops) || !slices.Equal(f.Program.Outputs, p.Outputs) {
		return nil, fmt.Errorf("%s: its operations are not those of the model", name)
	}
	f.Program = p
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &f.Network, nil
}

func (n *Network) check() error {
	if len(n.Weights) != len(n.Program.Parameters) || len(n.Tanh) != tanhEntries || slices.Max(n.Tanh) > one {
		return errors.New("its weights or its table of tanh are not whole")
	}
	for _, op := range n.Program.Ops {
		depth := -1 // the bias is no product
		for _, i := range op.Parameters {
			w, parameter := n.Weights[i], n.Program.Parameters[i]
			if w.Bits < minBits || w.Bits > maxBits || w.Frac < 0 || w.Frac > maxFrac || w.Format != n.Weights[op.Parameters[0]].Format {
				return fmt.Errorf("weights %q: their format is out of range, or not that of their layer", parameter.Name)
			}
			if len(w.Words) != parameter.Rows*parameter.Columns || slices.Max(w.Words)>>w.Bits != 0 {
				return fmt.Errorf("weights %q must be %d words of %d bits", parameter.Name, parameter.Rows*parameter.Columns, w.Bits)
			}
			if depth += parameter.Rows; depth > maxDepth {
				return fmt.Errorf("the layer of %q has more than %d inputs", parameter.Name, maxDepth)
			}
		}
	}
	return nil
}
