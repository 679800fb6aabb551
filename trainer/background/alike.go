package background

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

const (
	flowsIndexed = 24  // of each protocol
	flowsAsked   = 200 // of each class
	// A protocol looks like a class if it is the nearest to this share of the class's flows.
	leastShare = 0.03
	// leastEvidence is what three or four telling bytes in common give. Less is chance.
	leastEvidence = 12
	// A flow with less than strongEvidence is only a part of a vote.
	strongEvidence, weakVote = 30, 0.1
	// Small letters behind a keyword are names, which a network's protocols share.
	keyword, nameWeight = 8, 0.25
)

// index finds the protocol whose payloads begin most like a given one.
type index struct {
	protocols []string // by payload
	// holders lists the payloads that have a value at an offset, for TCP and for UDP.
	holders [2][traffic.HeadSize][256][]int32
}

var wholeIndex = sync.OnceValues(func() (*index, error) {
	taught, errTaught := Taught()
	unseen, errUnseen := Unseen()
	if err := cmp.Or(errTaught, errUnseen); err != nil {
		return nil, err
	}
	x := &index{}
	for _, data := range []*traffic.Dataset{taught, unseen} {
		for class, flows := range spread(data, flowsIndexed) {
			for _, flow := range flows {
				for _, head := range opening(flow) {
					x.add(data.Classes[class], flow, head)
				}
			}
		}
	}
	return x, nil
})

// spread returns up to so many flows of each class, from all over the data.
func spread(data *traffic.Dataset, most int) [][]*traffic.Flow {
	classes := make([][]*traffic.Flow, len(data.Classes))
	for i := range data.Samples {
		classes[data.Samples[i].Class] = append(classes[data.Samples[i].Class], &data.Samples[i].Flow)
	}
	for class, flows := range classes {
		classes[class] = make([]*traffic.Flow, min(most, len(flows)))
		for i := range classes[class] {
			classes[class][i] = flows[i*len(flows)/len(classes[class])]
		}
	}
	return classes
}

// opening returns the heads of the first payload in each direction.
func opening(flow *traffic.Flow) (heads []traffic.Head) {
	for _, fromHigh := range []bool{false, true} {
		if i := slices.IndexFunc(flow.Steps, func(s traffic.Step) bool { return s.Payload > 0 && s.FromHigh == fromHigh }); i >= 0 {
			heads = append(heads, flow.Steps[i].Head)
		}
	}
	return heads
}

func (x *index) of(flow *traffic.Flow) *[traffic.HeadSize][256][]int32 {
	if flow.Key.Protocol == traffic.UDP {
		return &x.holders[1]
	}
	return &x.holders[0]
}

func (x *index) add(protocol string, flow *traffic.Flow, head traffic.Head) {
	for offset, value := range head.Bytes[:head.Length] {
		list := &x.of(flow)[offset][value]
		*list = append(*list, int32(len(x.protocols)))
	}
	x.protocols = append(x.protocols, protocol)
}

// nearest weighs each byte in common by how rare it is. It returns "" if nothing comes near.
func (x *index) nearest(flow *traffic.Flow) (protocol string, vote float64) {
	best, evidence := float64(leastEvidence), make([]float64, len(x.protocols))
	for _, head := range opening(flow) {
		clear(evidence)
		for offset, value := range head.Bytes[:head.Length] {
			holders := x.of(flow)[offset][value]
			weight := math.Log(float64(len(x.protocols)) / float64(len(holders)+flowsIndexed))
			if offset >= keyword && 'a' <= value && value <= 'z' {
				weight *= nameWeight
			}
			for _, payload := range holders {
				if evidence[payload] += weight; evidence[payload] > best {
					best, protocol = evidence[payload], x.protocols[payload]
				}
			}
		}
	}
	if best < strongEvidence {
		return protocol, weakVote
	}
	return protocol, 1
}

// lookAlikes returns, for each protocol, the classes of the data that seem to hold it.
func lookAlikes(data *traffic.Dataset) (map[string][]int, error) {
	x, err := wholeIndex()
	if err != nil {
		return nil, err
	}
	alike := map[string][]int{}
	for class, flows := range spread(data, flowsAsked) {
		if class == label.Class(data.Classes, label.CatchAll) {
			continue // which is meant to hold them all
		}
		votes := map[string]float64{}
		for _, flow := range flows {
			protocol, vote := x.nearest(flow)
			votes[protocol] += vote
		}
		for protocol, votes := range votes {
			if protocol != "" && votes >= leastShare*float64(len(flows)) {
				alike[protocol] = append(alike[protocol], class)
			}
		}
	}
	return alike, nil
}
