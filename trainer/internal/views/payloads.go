package views

import (
	"encoding/binary"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/traffic"
)

// How often each change is made to a view for a model that reads payloads.
const (
	foreignChance  = 0.25 // a recorded flow of no class
	inventedChance = 0.1  // bytes of no protocol
	openingChance  = 0.5  // the flow ends within its first payloads, where most verdicts settle
	cutChance      = 0.04 // the capture lacks bytes
	bareChance     = 0.03 // the flow carries nothing, as a scan does
	// mutationRate is how often a byte is replaced whose value varies freely within its class.
	mutationRate = 0.7
)

// These powers weigh a capture and a class by their flows. A hundred flows of one program teach little more than ten.
const sourcePower, classPower = 0.3, 0.15

// payloads is what a sampler keeps for a model that reads them. Its last class is the foreign flows.
type payloads struct {
	classes []sources
	odds    []float64 // of all classes but the last, cumulative
	// bareIsForeign is set unless a class, such as one of scans, has many flows without payload.
	bareIsForeign bool
}

// sources is the flows of a class, by capture.
type sources struct {
	flows [][]*traffic.Flow
	odds  []float64 // cumulative
	// freedom is how much each byte varies, from 0 to 1, for TCP and for UDP.
	freedom [2][traffic.HeadSize]float64
}

// ReadPayloads makes the views fit a model that reads payloads and can reject a
// flow. Views of foreign flows, and of made-up ones, have the class after the last.
func (s *Sampler) ReadPayloads(data *traffic.Dataset, foreign [][]*traffic.Flow) {
	s.payloads = &payloads{bareIsForeign: true}
	for class, flows := range s.byClass {
		bare := slices.DeleteFunc(slices.Clone(flows), func(f *traffic.Flow) bool { return f.FirstPayload() != nil })
		s.payloads.bareIsForeign = s.payloads.bareIsForeign && (class == s.catchAll || len(bare) <= len(flows)/4)
	}
	byClass, places := make([][][]*traffic.Flow, len(data.Classes)), map[[2]int]int{}
	for i := range data.Samples {
		sample := &data.Samples[i]
		key, captures := [2]int{sample.Class, sample.Capture}, &byClass[sample.Class]
		if _, seen := places[key]; !seen {
			places[key], *captures = len(*captures), append(*captures, nil)
		}
		(*captures)[places[key]] = append((*captures)[places[key]], &sample.Flow)
	}
	total := 0.0
	for class, captures := range byClass {
		total += math.Pow(float64(len(s.byClass[class])), classPower)
		s.payloads.classes, s.payloads.odds = append(s.payloads.classes, newSources(captures)), append(s.payloads.odds, total)
	}
	strangers := newSources(foreign)
	for transport := range strangers.freedom {
		for offset := range traffic.HeadSize {
			strangers.freedom[transport][offset] = 0.3 // which is not measured across protocols
		}
	}
	s.payloads.classes = append(s.payloads.classes, strangers)
}

func transportOf(flow *traffic.Flow) int {
	if flow.Key.Protocol == traffic.UDP {
		return 1
	}
	return 0
}

func newSources(captures [][]*traffic.Flow) sources {
	const measured, freeBits = 2, 6 // payloads of each flow, and the entropy that counts as random
	s, total := sources{flows: captures}, 0.0
	var counts [2][traffic.HeadSize][256]float64
	for _, flows := range captures {
		total += math.Pow(float64(len(flows)), sourcePower)
		s.odds = append(s.odds, total)
		for _, flow := range flows {
			seen := 0
			for _, step := range flow.Steps {
				if step.Payload == 0 || seen == measured {
					continue
				}
				seen++
				for offset, value := range step.Head.Bytes[:step.Head.Length] {
					counts[transportOf(flow)][offset][value] += 1 / float64(len(flows))
				}
			}
		}
	}
	for transport := range counts {
		for offset := range counts[transport] {
			if shares := counts[transport][offset][:]; floats.Sum(shares) > 0 {
				floats.Scale(1/floats.Sum(shares), shares)
				s.freedom[transport][offset] = min(1, stat.Entropy(shares)/math.Ln2/freeBits)
			}
		}
	}
	return s
}

func (s *Sampler) drawBySource() (class int, flow *traffic.Flow) {
	if class = len(s.byClass); len(s.payloads.classes[class].flows) == 0 || !s.chance(foreignChance) {
		class = s.pick(s.payloads.odds)
	}
	return class, s.drawOf(class)
}

func (s *Sampler) drawOf(class int) *traffic.Flow {
	from := &s.payloads.classes[class]
	flows := from.flows[s.pick(from.odds)]
	return flows[s.random.IntN(len(flows))]
}

// stopInOpening mostly keeps one payload, and at most four.
func (s *Sampler) stopInOpening() {
	kept := 1
	if s.chance(0.4) {
		kept += s.random.IntN(4)
	}
	for i, step := range s.steps {
		if step.Payload > 0 {
			if kept--; kept == 0 {
				s.steps = s.steps[:i+1]
				return
			}
		}
	}
}

// changePayloads changes the bytes of a view, and returns the class that it then has.
func (s *Sampler) changePayloads(class int) int {
	foreign, invented := len(s.byClass), s.chance(inventedChance)
	switch {
	case s.payloads.bareIsForeign && s.strip():
		class, invented = foreign, false
	case invented:
		class = foreign
		s.invent()
	default:
		s.mutate(&s.payloads.classes[class].freedom[transportOf(s.Flow)])
	}
	// Foreign flows are cut as the classes' own are. Otherwise a model would learn
	// from short captures that whatever has more bytes is foreign.
	kept := uint8(traffic.HeadSize)
	if own := s.drawOf(s.pick(s.payloads.odds)).FirstPayload(); class == foreign && own != nil && own.Head.Cut(own.Payload) {
		kept = own.Head.Length
	} else if s.chance(cutChance) {
		kept = uint8(max(0, s.random.IntN(2*traffic.HeadSize)-traffic.HeadSize/2))
	}
	for i := range s.steps {
		s.steps[i].Head.Length = min(s.steps[i].Head.Length, kept)
	}
	if class == foreign && !invented && s.catchAll >= 0 {
		return s.catchAll // which asks for real traffic of every other kind
	}
	return class
}

// strip now and then leaves a view only some packets without payload, and reports whether it has no other.
func (s *Sampler) strip() bool {
	carries := func(step traffic.Step) bool { return step.Payload > 0 }
	if s.chance(bareChance) && !carries(s.steps[0]) {
		s.steps = slices.DeleteFunc(s.steps, carries)
		s.steps = s.steps[:1+s.random.IntN(1+s.random.IntN(len(s.steps)))]
	}
	return !slices.ContainsFunc(s.steps, carries)
}

// opening yields the steps whose bytes a model is likely to read.
func (s *Sampler) opening(yield func(*traffic.Step) bool) {
	left := Opening
	for i := 0; i < len(s.steps) && left > 0; i++ {
		if s.steps[i].Payload > 0 {
			if left--; !yield(&s.steps[i]) {
				return
			}
		}
	}
}

// Opening is how many payloads of a flow have their bytes changed.
const Opening = 4

// mutate stands for the values that other programs and networks give to fields
// that vary. Without it, every value that the captures lack would speak for no class.
func (s *Sampler) mutate(freedom *[traffic.HeadSize]float64) {
	const rare, keyword = 0.02, 4 // the rate for any byte, and the length of a command in capitals
	always, rate := 2*rare*s.random.Float64(), 2*mutationRate*s.random.Float64()
	for step := range s.opening {
		for offset, value := range step.Head.Bytes[:step.Head.Length] {
			if !s.chance(always + rate*freedom[offset]) {
				continue
			}
			switch {
			case value >= '0' && value <= '9':
				value = s.between('0', '9')
			case value >= 'a' && value <= 'z':
				value = s.between('a', 'z')
			case value < 'A' || value > 'Z':
				value = s.between(0, math.MaxUint8)
			case offset >= keyword:
				value = s.between('A', 'Z')
			}
			step.Head.Bytes[offset] = value
		}
	}
}

func (s *Sampler) between(least, most int) byte { return byte(least + s.random.IntN(most-least+1)) }

// The ways in which invent makes bytes.
const (
	noise = iota
	text
	sparse
	sparseWithLength
	sparseWithMagic // a few capitals come first, as in many binary protocols
	shuffled
	patchwork
	inventions
)

// invent makes a flow of no protocol. Its sizes are new, or else still those of a real flow.
func (s *Sampler) invent() {
	way, bias := s.random.IntN(inventions), s.random.Float64()
	if s.chance(0.75) {
		s.estrange()
	}
	var magic []byte
	for way == sparseWithMagic && len(magic) < 4 {
		magic = append(magic, s.between('A', 'Z'))
	}
	for step := range s.opening {
		step.Head.Length = uint8(min(step.Payload, traffic.HeadSize))
		head := step.Head.Bytes[:step.Head.Length]
		if way == shuffled {
			s.random.Shuffle(len(head), func(i, j int) { head[i], head[j] = head[j], head[i] })
			continue
		}
		for offset := range head {
			head[offset] = s.inventByte(way, bias, offset)
		}
		copy(head, magic)
		if at, header := 1+s.random.IntN(3), s.random.IntN(9); way == sparseWithLength && at < len(head) {
			binary.BigEndian.PutUint16(head[at-1:], step.Payload-uint16(header))
		}
	}
}

func (s *Sampler) inventByte(way int, bias float64, offset int) byte {
	switch {
	case way == patchwork:
		if step := s.drawOf(s.pick(s.payloads.odds)).FirstPayload(); step != nil {
			return step.Head.Bytes[offset]
		}
	case way == text && s.chance(0.15):
		return ' '
	case way == text && s.chance(bias):
		return s.between('a', 'z')
	case way == text && s.chance(0.6):
		return s.between('A', 'Z')
	case way == text:
		return s.between(' ', '~')
	case way != noise && s.chance(bias):
		return 0
	case way != noise && s.chance(0.5):
		return s.between(0, 15)
	}
	return s.between(0, math.MaxUint8)
}

// refit keeps a head true to a payload whose length has changed: what seems a length field follows it.
func (s *Sampler) refit(step *traffic.Step, was uint16) {
	h := &step.Head
	for offset := range min(int(h.Length), traffic.Excesses) {
		excess := h.Excess(offset, was)
		if excess == traffic.NoExcess || h.Bytes[offset] == 0 || excess > min(was, step.Payload) {
			continue
		}
		before, after := was-excess, step.Payload-excess
		if h.Bytes[offset] = byte(after); offset > 0 && h.Bytes[offset-1] == byte(before>>8) {
			h.Bytes[offset-1] = byte(after >> 8)
		} else if h.Bytes[offset+1] == byte(before>>8) {
			h.Bytes[offset+1] = byte(after >> 8)
		}
	}
	h.Length = uint8(min(uint16(h.Length), step.Payload))
}
