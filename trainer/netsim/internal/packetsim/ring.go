package packetsim

// ring holds a sliding range of an endless sequence. Its length is a power of two.
type ring[T any] []T

func (r ring[T]) at(index int64) *T { return &r[index&int64(len(r)-1)] }

// reserve makes room for the indexes from first to last.
func (r *ring[T]) reserve(first, last int64) {
	if last-first >= int64(len(*r)) {
		r.grow(first, last)
	}
}

func (r *ring[T]) grow(first, last int64) {
	size := int64(16)
	for size <= last-first {
		size *= 2
	}
	larger := make(ring[T], size)
	for i := range int64(len(*r)) {
		*larger.at(first + i) = *r.at(first + i)
	}
	*r = larger
}

// fifo is a queue. The pointers that it returns hold until the next push.
type fifo[T any] struct {
	items      ring[T]
	first, end int64
}

func (f *fifo[T]) len() int64 { return f.end - f.first }
func (f *fifo[T]) peek() *T   { return f.items.at(f.first) }

func (f *fifo[T]) push() *T {
	f.items.reserve(f.first, f.end)
	f.end++
	return f.items.at(f.end - 1)
}

func (f *fifo[T]) pop() *T {
	f.first++
	return f.items.at(f.first - 1)
}
