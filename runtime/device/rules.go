package device

import (
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Rules is a Config's actions as a device holds them. They have two banks of
// their own, and the write that names the live model names the live bank of rules too.
type Rules struct {
	RuleBank Bank              `json:"rule_bank"`
	Classes  []Class           `json:"classes"` // by rising id
	Policy   Policy            `json:"policy"`
	Never    []traffic.Pattern `json:"-"` // in no order
}

// Class is a name for a class id, and what happens to its packets.
type Class struct {
	ID   ClassID `json:"id"`
	Name string  `json:"name"`
	Rule
	// Earlier is for the flows that Rule is not for. A class without a Rule has none.
	Earlier Rule `json:"earlier,omitzero"`
}

// Rule is an action for the flows of the live model, and of every version from Since on.
// A verdict outlives its model, and must not meet a rule that was written for another.
type Rule struct {
	Treatment
	Since uint32 `json:"since,omitzero"`
}

// Treatment returns what a flow meets to which a version of the model gave a class.
func (s *State) Treatment(id ClassID, version uint32) Treatment {
	if i := slices.IndexFunc(s.Classes, func(c Class) bool { return c.ID == id }); i >= 0 {
		for _, rule := range []Rule{s.Classes[i].Rule, s.Classes[i].Earlier} {
			if version >= rule.Since || version == s.Live.Version {
				return rule.Treatment
			}
		}
	}
	return Treatment{}
}

// RulesFor returns a config's rules in the idle bank, to go live together with a
// model, and whether they differ from the device's.
//
// If the model stays, they are for all flows. If not, what spares a flow still
// holds for all, but a flow of an earlier model keeps the action that it had.
func (s *State) RulesFor(config *Config, live Live) (rules Rules, differ bool) {
	rules = Rules{RuleBank: 1 - s.RuleBank, Policy: config.Policy, Never: config.Patterns()}
	// Such a change could expose a flow that the old rules spared.
	exposes := rules.Policy != s.Policy ||
		slices.ContainsFunc(s.Never, func(p traffic.Pattern) bool { return !slices.Contains(rules.Never, p) })
	differ = exposes || len(rules.Never) != len(s.Never)
	for _, old := range s.Classes {
		class := Class{ID: old.ID, Name: old.Name, Rule: Rule{Treatment: config.Treatments[old.Name]}}
		differ = differ || class.Treatment != old.Treatment
		if live != s.Live && s.Live.Version != 0 && class.Rule != (Rule{}) {
			class.Since = max(live.Version, s.Live.Version+1)
			switch {
			case exposes || old.Rule == Rule{}:
			case class.Treatment == old.Treatment:
				class = old
			default:
				class.Earlier = Rule{old.Treatment, min(old.Since, s.Live.Version)}
			}
		}
		rules.Classes = append(rules.Classes, class)
	}
	return rules, differ
}
