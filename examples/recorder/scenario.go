//go:build linux

package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// scenarios holds the tables of servers and clients, a folder per [kinds] entry.
// README.md describes their syntax.
//
//go:embed scenarios
var scenarios embed.FS

// A kind of scenario decides where its captures go and how large they may be.
type kind struct {
	set      string   // the folder of its classes
	suffixes []string // of a capture's name: a table is recorded once for each
	budget   budget
}

// The sets, from the root of the repository.
const (
	taught    = "trainer/background/captures/taught"
	unseen    = "trainer/background/captures/unseen"
	encrypted = "examples/tls/captures"
)

// neverTaught are the protocols of the background that go to the set that no training meets.
var neverTaught = strings.Fields(`babel beanstalkd collectd distcc epmd gearman giop git graphite mosh
	munin nats nbd rmi srt svn tinc xdmcp z3950 zabbix`)

var kinds = map[string]kind{
	"protocols": {
		set: taught, suffixes: []string{""},
		budget: budget{bytes: 22_000, fewestPackets: 16, payload: snapLength},
	},
	"background": {
		set: taught, suffixes: []string{""},
		budget: budget{bytes: 7_000, fewestPackets: 12, payload: shortPayload},
	},
	"tls": {
		set: encrypted, suffixes: []string{"_1", "_2"},
		budget: budget{bytes: 60_000, fewestPackets: 32, payload: shortPayload},
	},
}

// A stage is a server and the clients that visit it, one after another.
type stage struct {
	kind
	name   string
	suffix string
	ports  map[string]portSet // by class
	script []string           // starts the server
	visits []*visit
}

// A visit is one client program, and becomes one capture at each of its servers.
type visit struct {
	class, client  string
	jobs, parallel int
	commands       []string // templates, taken in turn
}

// capture is where a visit to s is kept, from the root of the repository.
func (s *stage) capture(v *visit) string {
	set := s.set
	if slices.Contains(neverTaught, v.class) {
		set = unseen
	}
	return path.Join(set, v.class, s.name+"_"+v.client+s.suffix+".pcap.gz")
}

// A block is a line at the margin and the indented lines below it.
type block struct {
	words []string
	lines []string
}

// blocks splits a table. A line that is indented twice continues the one above.
func blocks(text string) []block {
	var all []block
	for line := range strings.Lines(strings.ReplaceAll(text, "\n\t\t", " ")) {
		body := strings.TrimSpace(line)
		switch {
		case body == "" || body[0] == '#':
		case line[0] == '\t' && len(all) > 0:
			last := &all[len(all)-1]
			last.lines = append(last.lines, body)
		default:
			all = append(all, block{words: strings.Fields(body)})
		}
	}
	return all
}

func loadStages() ([]*stage, error) {
	tables, err := fs.Glob(scenarios, "scenarios/*/*.txt")
	if err != nil {
		return nil, err
	}
	var all []*stage
	for _, table := range tables {
		text, err := scenarios.ReadFile(table)
		if err != nil {
			return nil, err
		}
		k := kinds[path.Base(path.Dir(table))]
		for _, suffix := range k.suffixes {
			stages, err := parseTable(string(text), k, suffix)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", table, err)
			}
			all = append(all, stages...)
		}
	}
	return all, nil
}

func parseTable(text string, k kind, suffix string) ([]*stage, error) {
	var stages []*stage
	for _, b := range blocks(text) {
		var err error
		switch {
		case b.words[0] == "server" && len(b.words) >= 3:
			s := &stage{kind: k, suffix: suffix, name: b.words[1], script: b.lines}
			s.ports, err = parseClasses(b.words[2:])
			stages = append(stages, s)
		case b.words[0] == "client" && len(b.words) >= 5 && len(b.lines) > 0:
			err = addVisit(stages, b)
		default:
			err = errors.New("want a server, or a client and its commands")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", strings.Join(b.words, " "), err)
		}
	}
	return stages, nil
}

func parseClasses(words []string) (map[string]portSet, error) {
	classes := map[string]portSet{}
	for _, word := range words {
		class, list, _ := strings.Cut(word, "=")
		ports, err := parsePorts(list)
		if err != nil {
			return nil, err
		}
		classes[class] = ports
	}
	return classes, nil
}

// addVisit reads "client CLASS NAME JOBS/PARALLEL SERVER...".
func addVisit(stages []*stage, b block) error {
	v := &visit{class: b.words[1], client: b.words[2], commands: b.lines}
	if _, err := fmt.Sscanf(b.words[3], "%d/%d", &v.jobs, &v.parallel); err != nil {
		return fmt.Errorf("want JOBS/PARALLEL: %w", err)
	}
	for _, name := range b.words[4:] {
		i := slices.IndexFunc(stages, func(s *stage) bool { return s.name == name && s.ports[v.class] != nil })
		if i < 0 {
			return fmt.Errorf("no server %s of %s above", name, v.class)
		}
		stages[i].visits = append(stages[i].visits, v)
	}
	return nil
}

// A portSet is where a server speaks one protocol. Clients call its first range.
type portSet []portRange

type portRange struct{ low, high int }

func parsePorts(list string) (portSet, error) {
	var set portSet
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.Atoi(first)
		high, highErr := strconv.Atoi(last)
		if lowErr != nil || highErr != nil || low > high {
			return nil, fmt.Errorf("%q is not a port or a range of ports", item)
		}
		set = append(set, portRange{low, high})
	}
	return set, nil
}

func (s portSet) has(port uint16) bool {
	return slices.ContainsFunc(s, func(r portRange) bool { return r.low <= int(port) && int(port) <= r.high })
}
