package kernel

import "golang.org/x/sys/cpu"

func accelerated() *Set {
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return &Set{
		Name: "avx2", sum: sumAVX2, decide: decideAVX2, scaleAdd: scaleAddAVX2,
		direct: directAVX2, walkFull: walkFullAMD64,
	}
}

// A row of up to 64 lanes stays in registers, so each length has its own loop.
func sumAVX2(s *sum, packets int) {
	switch s.lanes {
	case 8:
		sum8(s, packets)
	case 16:
		sum16(s, packets)
	case 32:
		sum32(s, packets)
	case 64:
		sum64(s, packets)
	default:
		sumPortable(s, packets)
	}
}

func decideAVX2(d *decision, packets int) {
	switch d.stride {
	case 8:
		decide8(d, packets)
	case 16:
		decide16(d, packets)
	case 32:
		decide32(d, packets)
	case 64:
		decide64(d, packets)
	default:
		decidePortable(d, packets)
	}
}

// These are in avx2_amd64.s. Each needs at least one packet.

func sum8(s *sum, packets int)
func sum16(s *sum, packets int)
func sum32(s *sum, packets int)
func sum64(s *sum, packets int)

func decide8(d *decision, packets int)
func decide16(d *decision, packets int)
func decide32(d *decision, packets int)
func decide64(d *decision, packets int)

func scaleAddAVX2(out, high, low *Column, scale uint32, packets int)

func directAVX2(d *direct, packets int)

// walkFullAMD64 takes four packets abreast. Past the last it walks stale rows, harmlessly.
func walkFullAMD64(f *fullTree, packets int)
