package device

import (
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/traffic"
)

// Description is what others need to know of a target.
type Description struct {
	// Source is the file of a classifier's bundle that people read, if there is one, and Language says what it is.
	Source, Language string
	// Image is the file that a device takes over P4Runtime, if it does.
	Image string
}

// Instance is a private place to run a bundle. It has one of Engine, Device and Server.
type Instance struct {
	Name, Detail string // a word for scripts, and a phrase for people

	Engine Engine // with the bundle in it
	Device Device // empty
	Server Server // empty, and yet to be dialled
}

// Engine runs a classifier inside this process.
type Engine interface {
	Slot(key traffic.Key) uint32
	// Reset empties the flow table.
	Reset()
	Trace(records []traffic.Record) []ref.Result
}
