package kernel

// decision is the kernel of Decide and Pairwise.
type decision struct {
	scores        []uint32 // a padded row per packet
	lanes, stride int
	margins       *Column // shifted as the scores are
	out           *Column
}

func decidePortable(d *decision, packets int) {
	for i := range d.out[:packets] {
		scores := d.scores[i*d.stride:][:d.lanes]
		winner, best, second := 0, scores[0], uint32(0)
		for lane := 1; lane < len(scores); lane++ {
			score := scores[lane]
			if score > best {
				winner = lane
			}
			best, second = max(best, score), max(second, min(best, score))
		}
		if best-second < d.margins[i] {
			winner = -1
		}
		d.out[i] = uint32(winner + 1)
	}
}
