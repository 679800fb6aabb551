package packetsim

import (
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

const (
	mss           = network.Segment
	synSize       = network.Headers + 4 // it also offers window scaling and SACK
	sackBlockSize = 8
	sackBlocks    = 3 // as many as fit beside the timestamps
	maxWindow     = network.Buffer / mss
)

type kind uint8

const (
	data kind = iota
	ack
	syn
	synACK
	handshakeACK
)

// packet counts sequence numbers and windows in segments.
type packet struct {
	departs, arrives time.Duration // at the port that holds it
	seq              int64         // for an ack, the segment expected next
	stamp            time.Duration // when it was sent; for an ack, the echo of that
	hop              int32
	sack             int32 // in the sackPool
	window           int32
	size             uint16
	kind             kind
}

// span is the segments from first up to, but without, end.
type span struct{ first, end int64 }

// sackPool keeps SACK blocks out of packets, few of which have any. Number 0
// stands for none.
type sackPool struct {
	lists [][sackBlocks]span
	free  []int32
}

func (p *sackPool) store(blocks []span) int32 {
	if len(p.free) == 0 {
		p.lists = append(p.lists, [sackBlocks]span{})
		p.free = append(p.free, int32(len(p.lists)))
	}
	number := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	list := &p.lists[number-1]
	clear(list[copy(list[:], blocks):])
	return number
}

func (p *sackPool) load(number int32) []span {
	if number == 0 {
		return nil
	}
	return p.lists[number-1][:]
}

func (p *sackPool) release(number int32) {
	if number != 0 {
		p.free = append(p.free, number)
	}
}
