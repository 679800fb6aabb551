// Package stf runs packet tests in p4c's Simple Test Framework format against a
// switch, through P4Runtime and the gRPC data plane.
//
//	add TABLE [PRIORITY] KEY:VALUE... ACTION(PARAM:VALUE, ...)
//	setdefault TABLE ACTION(PARAM:VALUE, ...)
//	mc_mgrp_create GROUP
//	mc_node_create INSTANCE PORT...
//	mc_node_associate GROUP NODE
//	mirroring_add SESSION PORT
//	packet PORT HEX
//	expect PORT [HEX][$]
//
// A name may leave out its leading parts. A value may end in /PREFIX or
// &&&MASK, be a range LOW->HIGH, or have * for a hexadecimal digit. An
// expectation, in which * is any digit, is a prefix unless it ends in $.
package stf

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/internal/dataplane"
)

// A script is a test with its names resolved.
type script struct {
	steps    []step
	expected map[uint32][]expectation // by port

	info   *configv1.P4Info
	nodes  [][]*p4v1.Replica
	groups map[uint32][]*p4v1.Replica
}

// A step is an update, or else a packet.
type step struct {
	line   int
	update *p4v1.Update
	packet dataplane.Packet
}

type expectation struct {
	line    int
	pattern string
}

func parse(text string, info *configv1.P4Info) (*script, error) {
	s := &script{info: info, expected: map[uint32][]expectation{}, groups: map[uint32][]*p4v1.Replica{}}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			if err := s.command(i+1, strings.ToLower(words[0]), words[1:]); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
		}
	}
	return s, nil
}

func (s *script) command(line int, name string, args []string) (err error) {
	var update *p4v1.Update
	switch name {
	case "wait": // each packet is through before the next command anyway
	case "packet", "expect":
		err = s.frame(line, name, args)
	case "add", "setdefault":
		update, err = s.tableUpdate(strings.Join(args, " "), name == "setdefault")
	default:
		update, err = s.replication(name, args)
	}
	if update != nil {
		s.steps = append(s.steps, step{line: line, update: update})
	}
	return err
}

func (s *script) frame(line int, name string, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a port", name)
	}
	ports, err := numbers(args[:1])
	if err != nil {
		return err
	}
	port, digits := ports[0], strings.ToLower(strings.Join(args[1:], ""))
	if name == "expect" {
		s.expected[port] = append(s.expected[port], expectation{line, digits})
		return nil
	}
	data, err := hex.DecodeString(digits)
	s.steps = append(s.steps, step{line: line, packet: dataplane.Packet{Port: port, Data: data}})
	return err
}

func numbers(args []string) ([]uint32, error) {
	out := make([]uint32, len(args))
	for i, arg := range args {
		n, err := strconv.ParseUint(arg, 0, 32)
		if err != nil {
			return nil, err
		}
		out[i] = uint32(n)
	}
	return out, nil
}

func (s *script) replication(name string, args []string) (*p4v1.Update, error) {
	n, err := numbers(args)
	op, entry := p4v1.Update_INSERT, &p4v1.PacketReplicationEngineEntry{}
	group := func() {
		entry.Type = &p4v1.PacketReplicationEngineEntry_MulticastGroupEntry{
			MulticastGroupEntry: &p4v1.MulticastGroupEntry{MulticastGroupId: n[0], Replicas: s.groups[n[0]]},
		}
	}
	switch {
	case name == "mc_node_create" && len(n) >= 1:
		s.nodes = append(s.nodes, replicas(n[0], n[1:]))
		return nil, nil
	case name == "mc_mgrp_create" && len(n) == 1:
		group()
	case name == "mc_node_associate" && len(n) == 2 && int(n[1]) < len(s.nodes):
		op, s.groups[n[0]] = p4v1.Update_MODIFY, append(s.groups[n[0]], s.nodes[n[1]]...)
		group()
	case name == "mirroring_add" && len(n) == 2:
		entry.Type = &p4v1.PacketReplicationEngineEntry_CloneSessionEntry{
			CloneSessionEntry: &p4v1.CloneSessionEntry{SessionId: n[0], Replicas: replicas(0, n[1:])},
		}
	default:
		return nil, fmt.Errorf("command %q is unknown, or its arguments are wrong", name)
	}
	entity := &p4v1.Entity_PacketReplicationEngineEntry{PacketReplicationEngineEntry: entry}
	return &p4v1.Update{Type: op, Entity: &p4v1.Entity{Entity: entity}}, err
}

func replicas(instance uint32, ports []uint32) (out []*p4v1.Replica) {
	for _, port := range ports {
		//nolint:staticcheck // BMv2 knows only the deprecated form
		out = append(out, &p4v1.Replica{PortKind: &p4v1.Replica_EgressPort{EgressPort: port}, Instance: instance})
	}
	return out
}

func (e expectation) matches(frame []byte) bool {
	digits := hex.EncodeToString(frame)
	pattern, whole := strings.CutSuffix(e.pattern, "$")
	if len(digits) < len(pattern) || whole && len(digits) > len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if pattern[i] != '*' && pattern[i] != digits[i] {
			return false
		}
	}
	return true
}
