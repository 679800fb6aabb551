package device

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/rwnd"
)

// Bank is one of the two copies of the model's tables: 0 or 1.
type Bank uint8

// Live names the model that new flows get. Version 0 means that there is none.
type Live struct {
	Bank    Bank   `json:"bank"`
	Version uint32 `json:"version"`
}

// Idle returns the bank that the next model goes into.
func (l Live) Idle() Bank {
	if l.Version == 0 {
		return 0
	}
	return 1 - l.Bank
}

// Header says what a bank holds. Versions are never reused.
type Header struct {
	Version uint32      `json:"version"`
	Sealed  bool        `json:"sealed"`        // written in full, and read back
	Hash    bundle.Hash `json:"hash,omitzero"` // the bundle's ModelHash, once sealed
}

// ClassID is a device's number for a class; 0 is unknown. Ids are only ever
// added, because a flow's verdict outlives the model that made it.
type ClassID uint8

// State is what a device says of itself. A controller keeps nothing else.
type State struct {
	Signature bundle.Signature `json:"signature"`
	// Hosted means that the classifier is inside the user's own program, which
	// parses and forwards as it likes.
	Hosted bool `json:"hosted"`
	// Blind means that such a program does not give the classifier the bytes of payloads.
	Blind   bool      `json:"blind,omitzero"`
	Live    Live      `json:"live"`
	Headers [2]Header `json:"banks"`
	Rules
	Forwarding map[uint32]uint32    `json:"forwarding,omitempty"`
	Ports      map[string]rwnd.Port `json:"ports,omitempty"` // that a window policy controls
}

// Holds reports whether the bundle's model is the live one.
func (s *State) Holds(b *bundle.Bundle) bool {
	header := s.Headers[s.Live.Bank]
	return s.Live.Version != 0 && header == Header{s.Live.Version, true, b.ModelHash()} && s.Signature.Differences(b.Signature()) == nil
}

// ClassID returns the id of a class name.
func (s *State) ClassID(name string) (ClassID, bool) {
	if i := slices.IndexFunc(s.Classes, func(c Class) bool { return c.Name == name }); i >= 0 {
		return s.Classes[i].ID, true
	}
	return 0, false
}

// ClassName returns the name of a class id.
func (s *State) ClassName(id ClassID) string {
	if i := slices.IndexFunc(s.Classes, func(c Class) bool { return c.ID == id }); i >= 0 {
		return s.Classes[i].Name
	}
	if id == 0 {
		return model.UnknownName
	}
	return fmt.Sprintf("class #%d", id)
}

// Config returns what the operator has set.
func (s *State) Config() Config {
	config := Config{Policy: s.Policy, Treatments: map[string]Treatment{}, Forwarding: s.Forwarding, Ports: s.Ports}
	for _, pattern := range s.Never {
		if m := pattern.Match(); !slices.Contains(config.Never, m) {
			config.Never = append(config.Never, m)
		}
	}
	for _, class := range s.Classes {
		if class.Treatment != (Treatment{}) {
			config.Treatments[class.Name] = class.Treatment
		}
	}
	return config
}
