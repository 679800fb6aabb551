package kernel

// Set holds the kernels that have a version per instruction set. All sets give
// the same bits.
type Set struct {
	Name string

	sum      func(s *sum, packets int)
	decide   func(d *decision, packets int)
	scaleAdd func(out, high, low *Column, scale uint32, packets int)
	direct   func(d *direct, packets int)   // optional: the stages' own kernels do the same
	walkFull func(f *fullTree, packets int) // likewise
}

// Portable is the set written in Go.
var Portable = &Set{Name: "portable", sum: sumPortable, decide: decidePortable, scaleAdd: scaleAddPortable}

// Best returns the fastest set that this processor runs.
func Best() *Set {
	if set := accelerated(); set != nil {
		return set
	}
	return Portable
}
