// Package bmjson is the JSON format in which a compiler hands a v1model program
// to BMv2. It reads what p4c writes, and writes what BMv2 loads.
//
// The types mirror the format and check only its shape: names and ids are
// resolved by whoever executes the program.
package bmjson

// Version is the format version that p4c writes.
var Version = [2]int{2, 23}

// A Program is one compiled P4 program. simple_switch requires a parser named
// "parser", pipelines "ingress" and "egress", and a deparser "deparser".
type Program struct {
	HeaderTypes  []HeaderType  `json:"header_types"`
	Headers      []Header      `json:"headers"`
	HeaderStacks []HeaderStack `json:"header_stacks"`
	UnionTypes   []UnionType   `json:"header_union_types"`
	Unions       []Union       `json:"header_unions"`
	UnionStacks  []UnionStack  `json:"header_union_stacks"`
	FieldLists   []FieldList   `json:"field_lists"`
	Errors       []Constant    `json:"errors"`
	Enums        []Object      `json:"enums"`
	Parsers      []Parser      `json:"parsers"`
	ValueSets    []Object      `json:"parse_vsets"`
	Deparsers    []Deparser    `json:"deparsers"`
	Meters       []Object      `json:"meter_arrays"`
	Counters     []Counter     `json:"counter_arrays"`
	Registers    []Register    `json:"register_arrays"`
	Calculations []Calculation `json:"calculations"`
	LearnLists   []FieldList   `json:"learn_lists"` // digests; ids start at 1
	Actions      []Action      `json:"actions"`
	Pipelines    []Pipeline    `json:"pipelines"`
	Checksums    []Checksum    `json:"checksums"`
	ForceArith   []FieldRef    `json:"force_arith"`
	Externs      []Object      `json:"extern_instances"`
	FieldAliases []FieldAlias  `json:"field_aliases"`
	Source       string        `json:"program,omitempty"`
	Meta         Meta          `json:"__meta__"`
}

// An Object is of a kind that the front end never writes, and that the embedded
// switch refuses by name or has no use for.
type Object struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Meta says which format version a program has, and what wrote it.
type Meta struct {
	Version  [2]int `json:"version,omitzero"`
	Compiler string `json:"compiler,omitempty"`
}

// SourceInfo points into the P4 source, for errors.
type SourceInfo struct {
	Filename string `json:"filename"`
	Line     int    `json:"line"`
}

// A HeaderType lists the fields of a header or of a block of metadata.
type HeaderType struct {
	Name      string   `json:"name"`
	ID        int      `json:"id"`
	Fields    []Field  `json:"fields"`
	MaxLength int      `json:"max_length,omitempty"` // of the whole header in bytes, if a field is a varbit
	LengthExp *Operand `json:"length_exp,omitempty"` // P4_14 only
}

// A Field is one member of a HeaderType.
type Field struct {
	Name       string
	Width      int
	Signed     bool
	Saturating bool // P4_14 only
	Varbit     bool // Width is then 0
}

// ValidField names the hidden one-bit field that holds a header's validity.
const ValidField = "$valid$"

// A FieldRef names a field of a Header.
type FieldRef struct{ Header, Field string }

// String returns "header.field".
func (f FieldRef) String() string { return f.Header + "." + f.Field }

// A FieldAlias gives a field the name by which the target looks for it, such
// as "intrinsic_metadata.mcast_grp".
type FieldAlias struct {
	Name   string
	Target FieldRef
}

// A Header is an instance of a HeaderType.
type Header struct {
	Name     string `json:"name"`
	ID       int    `json:"id"`
	Type     string `json:"header_type"`
	Metadata bool   `json:"metadata"`
	PIOmit   bool   `json:"pi_omit"`
}

// A HeaderStack is an array of Headers of one type.
type HeaderStack struct {
	Name      string `json:"name"`
	ID        int    `json:"id"`
	Type      string `json:"header_type"`
	Size      int    `json:"size"`
	HeaderIDs []int  `json:"header_ids"`
}

// A UnionType lists the members of a header union.
type UnionType struct {
	Name    string      `json:"name"`
	Members [][2]string `json:"headers"` // member name, header type
}

// A Union is a group of Headers of which at most one is valid.
type Union struct {
	Name      string `json:"name"`
	ID        int    `json:"id"`
	Type      string `json:"union_type"`
	HeaderIDs []int  `json:"header_ids"`
}

// A UnionStack is an array of Unions of one type.
type UnionStack struct {
	Name     string `json:"name"`
	UnionIDs []int  `json:"header_union_ids"`
}

// A FieldList names the fields of a digest, or those that a cloned,
// resubmitted or recirculated packet keeps.
type FieldList struct {
	ID       int       `json:"id"`
	Name     string    `json:"name"`
	Elements []Operand `json:"elements"`
}

// A Constant is a member of an enum or of the error type.
type Constant struct {
	Name  string
	Value int
}

// A Parser is a state machine that extracts headers.
type Parser struct {
	Name      string       `json:"name"`
	ID        int          `json:"id"`
	InitState string       `json:"init_state"`
	States    []ParseState `json:"parse_states"`
}

// A ParseState runs its Ops, then takes the first Transition that matches Key.
type ParseState struct {
	Name        string       `json:"name"`
	ID          int          `json:"id"`
	Ops         []ParserOp   `json:"parser_ops"`
	Transitions []Transition `json:"transitions"`
	Key         []Operand    `json:"transition_key"`
}

// A ParserOp is one step of a ParseState. Op is "extract", "extract_VL", "set",
// "verify", "advance", or "primitive", which has a Call in place of Params.
type ParserOp struct {
	Op     string
	Params []Operand
	Call   *Primitive
}

// A Transition is one case of a select. Type is "hexstr", "parse_vset" or
// "default". In Value and Mask each part of the key is padded to whole bytes.
type Transition struct {
	Type  string   `json:"type"`
	Value Optional `json:"value"`
	Mask  Optional `json:"mask"`
	Next  Optional `json:"next_state"` // empty accepts
}

// A Deparser emits the valid ones among the headers in Order.
type Deparser struct {
	Name       string      `json:"name"`
	ID         int         `json:"id"`
	Order      []string    `json:"order"`
	Primitives []Primitive `json:"primitives"`
}

// A Counter is an array of counters, or the direct counter of the table Binding.
type Counter struct {
	Name     string `json:"name"`
	ID       int    `json:"id"`
	Size     int    `json:"size,omitempty"`
	IsDirect bool   `json:"is_direct"`
	Binding  string `json:"binding,omitempty"`
}

// A Register is an array of unsigned cells.
type Register struct {
	Name  string `json:"name"`
	ID    int    `json:"id"`
	Size  int    `json:"size"`
	Width int    `json:"bitwidth"`
}

// A Calculation hashes fields, headers, constants (with Width) and the payload.
type Calculation struct {
	Name  string    `json:"name"`
	ID    int       `json:"id"`
	Algo  string    `json:"algo"`
	Input []Operand `json:"input"`
}

// A Checksum is verified after parsing, or updated before deparsing.
type Checksum struct {
	Name        string   `json:"name"`
	ID          int      `json:"id"`
	Target      FieldRef `json:"target"`
	Type        string   `json:"type"` // "generic"
	Calculation string   `json:"calculation"`
	Verify      bool     `json:"verify"`
	Update      bool     `json:"update"`
	If          *Operand `json:"if_cond"`
}

// An Action is a list of primitives. Several may share a Name.
type Action struct {
	Name       string      `json:"name"`
	ID         int         `json:"id"`
	Params     []Param     `json:"runtime_data"`
	Primitives []Primitive `json:"primitives"`
}

// A Param is a parameter of an Action, which a table entry supplies.
type Param struct {
	Name  string `json:"name"`
	Width int    `json:"bitwidth"`
}

// A Primitive is one call, such as "assign", "register_read" or "_jump".
type Primitive struct {
	Op     string
	Params []Operand
	Source *SourceInfo
}

// A Pipeline is a control: a graph of tables and conditionals, linked by name.
type Pipeline struct {
	Name           string        `json:"name"`
	ID             int           `json:"id"`
	Init           Optional      `json:"init_table"`
	Tables         []Table       `json:"tables"`
	ActionProfiles []Object      `json:"action_profiles"`
	Conditionals   []Conditional `json:"conditionals"`
	ActionCalls    []ActionCall  `json:"action_calls,omitempty"`
}

// The keys of Table.Next when control depends on a hit, not on the action.
const (
	NextOnHit  = "__HIT__"
	NextOnMiss = "__MISS__"
)

// A Table is a match-action table.
type Table struct {
	Name           string              `json:"name"`
	ID             int                 `json:"id"`
	Key            []Key               `json:"key"`
	MatchType      MatchType           `json:"match_type"` // the most general among Key
	Type           string              `json:"type"`       // "simple", "indirect" or "indirect_ws"
	MaxSize        int                 `json:"max_size"`
	WithCounters   bool                `json:"with_counters"`
	SupportTimeout bool                `json:"support_timeout"`
	DirectMeter    Optional            `json:"direct_meters"`
	ActionIDs      []int               `json:"action_ids"`
	Actions        []string            `json:"actions"`
	DefaultNext    Optional            `json:"base_default_next"`
	Next           map[string]Optional `json:"next_tables"` // by action name, or NextOnHit and NextOnMiss
	Default        *DefaultEntry       `json:"default_entry,omitempty"`
	Entries        []Entry             `json:"entries,omitzero"` // if not nil, the table is constant
}

// A MatchType is a way of comparing a key.
type MatchType string

// The match types. P4's optional is Ternary here.
const (
	Exact   MatchType = "exact"
	LPM     MatchType = "lpm"
	Ternary MatchType = "ternary"
	Range   MatchType = "range"
)

// A Key is one field of a table's key.
type Key struct {
	MatchType MatchType `json:"match_type"`
	Name      string    `json:"name,omitempty"`
	Target    FieldRef  `json:"target"`
	Mask      Optional  `json:"mask"`
}

// A DefaultEntry is what a table does on a miss.
type DefaultEntry struct {
	ActionID    int      `json:"action_id"`
	ActionConst bool     `json:"action_const"`
	Data        []string `json:"action_data"`
	EntryConst  bool     `json:"action_entry_const"`
}

// An Entry is a constant table entry. The lowest Priority wins.
type Entry struct {
	Match    []Match     `json:"match_key"`
	Action   ActionEntry `json:"action_entry"`
	Priority int         `json:"priority"`
}

// A Match is one field of an Entry. Its strings are as wide as the key: see Hex.
type Match struct {
	MatchType    MatchType `json:"match_type"`
	Key          string    `json:"key,omitempty"`
	Mask         string    `json:"mask,omitempty"`
	PrefixLength int       `json:"prefix_length,omitempty"`
	Start        string    `json:"start,omitempty"`
	End          string    `json:"end,omitempty"`
}

// An ActionEntry is an action with its arguments in hexadecimal.
type ActionEntry struct {
	ActionID int      `json:"action_id"`
	Data     []string `json:"action_data"`
}

// A Conditional is a branch in a Pipeline.
type Conditional struct {
	Name       string   `json:"name"`
	ID         int      `json:"id"`
	Expression Operand  `json:"expression"`
	TrueNext   Optional `json:"true_next"`
	FalseNext  Optional `json:"false_next"`
}

// An ActionCall runs an action without a table. p4c writes a keyless table instead.
type ActionCall struct {
	Name     string   `json:"name"`
	ActionID int      `json:"action_id"`
	Next     Optional `json:"next_node"`
}
