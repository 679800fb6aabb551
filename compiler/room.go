package compiler

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/model"
)

// Room is the size of the largest model that fits a program. Where it is less
// than the compiled model needs, it grows.
type Room struct {
	Units   int `json:"units"`
	Classes int `json:"classes"`
}

// SomeRoom asks ParseRoom for half as many units again, and twice the classes.
const SomeRoom = "some"

// ParseRoom reads a list such as "units=48,classes=8", or SomeRoom, for a
// valid model. The empty text is no room to spare.
func ParseRoom(text string, m *model.Model) (Room, error) {
	room := roomOf(m)
	if text == SomeRoom {
		return Room{min((3*room.Units+1)/2, model.MaxUnits), min(2*room.Classes, model.MaxClasses)}, nil
	}
	sizes := map[string]*int{"units": &room.Units, "classes": &room.Classes}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, number, _ := strings.Cut(pair, "=")
		size, err := strconv.Atoi(number)
		if err != nil || sizes[name] == nil {
			return room, fmt.Errorf("cannot reserve %q; write it as in units=48,classes=8", pair)
		}
		if size < *sizes[name] {
			return room, fmt.Errorf("cannot reserve %d %s, since the model has %d", size, name, *sizes[name])
		}
		*sizes[name] = size
	}
	return room, nil
}

// roomOf returns the room that a model needs.
func roomOf(m *model.Model) Room { return Room{len(m.Layers[0].Bias), len(m.Classes)} }

func (r Room) atLeast(other Room) Room {
	return Room{max(r.Units, other.Units), max(r.Classes, other.Classes)}
}
