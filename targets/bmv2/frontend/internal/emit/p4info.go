package emit

import (
	"slices"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
)

var (
	infoMatchTypes = map[ir.MatchKind]p4configv1.MatchField_MatchType{
		ir.Exact: p4configv1.MatchField_EXACT, ir.LPM: p4configv1.MatchField_LPM,
		ir.Ternary: p4configv1.MatchField_TERNARY, ir.Range: p4configv1.MatchField_RANGE,
		ir.Optional: p4configv1.MatchField_OPTIONAL,
	}
	counterUnits = map[string]p4configv1.CounterSpec_Unit{
		"packets": p4configv1.CounterSpec_PACKETS, "bytes": p4configv1.CounterSpec_BYTES,
		"packets_and_bytes": p4configv1.CounterSpec_BOTH,
	}
)

// describer builds a P4Info.
type describer struct {
	symbols
	info *p4configv1.P4Info
}

func p4info(p *ir.Program, tables []*ir.Table, counters []*ir.Counter) *p4configv1.P4Info {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *ir.Table) bool { return t.Hidden })
	counters = slices.DeleteFunc(slices.Clone(counters), func(c *ir.Counter) bool {
		return c.Hidden || c.Direct && c.Table.Hidden
	})
	registers := slices.DeleteFunc(slices.Clone(p.Registers), func(r *ir.Register) bool { return r.Hidden })

	d := describer{symbols: symbols{}, info: &p4configv1.P4Info{
		PkgInfo: &p4configv1.PkgInfo{Arch: "v1model"}, TypeInfo: &p4configv1.P4TypeInfo{},
	}}
	for _, t := range tables {
		d.declare(p4configv1.P4Ids_TABLE, t.Object)
		for _, action := range t.Actions {
			d.action(action)
		}
	}
	for _, c := range counters {
		d.declare(counterPrefix(c), c.Object)
	}
	for _, r := range registers {
		d.info.Registers = append(d.info.Registers, &p4configv1.Register{
			Preamble: d.declare(p4configv1.P4Ids_REGISTER, r.Object),
			TypeSpec: bitstring(r.Width, r.Signed), Size: int32(r.Size),
		})
	}
	for _, digest := range p.Digests {
		d.digest(digest)
	}
	for _, header := range p.ControllerHeaders {
		d.declare(p4configv1.P4Ids_CONTROLLER_HEADER, header.Object)
	}

	d.settle() // what follows refers to ids
	for _, t := range tables {
		d.table(t)
	}
	for _, c := range counters {
		d.counter(c)
	}
	for _, header := range p.ControllerHeaders {
		d.controllerHeader(header)
	}
	return d.info
}

func (d describer) action(a *ir.Action) {
	if a.Hidden {
		a.Pos.Refuse("a @hidden action in a table that is not hidden")
	}
	if d.preamble(p4configv1.P4Ids_ACTION, a.Name) != nil {
		return
	}
	action := &p4configv1.Action{Preamble: d.declare(p4configv1.P4Ids_ACTION, a.Object)}
	for id, p := range numbered(a.Params) {
		action.Params = append(action.Params, &p4configv1.Action_Param{
			Id: id, Name: p.Name, Bitwidth: int32(p.Width), Annotations: p.Annotations, Doc: documentation(p.Object),
		})
	}
	d.info.Actions = append(d.info.Actions, action)
}

func (d describer) table(t *ir.Table) {
	table := &p4configv1.Table{
		Preamble: d.preamble(p4configv1.P4Ids_TABLE, t.Name), Size: int64(t.Size),
		IsConstTable: t.Entries != nil, HasInitialEntries: len(t.Entries) > 0,
	}
	keys := make([]ir.Member, len(t.Keys))
	for i, key := range t.Keys {
		keys[i] = ir.Member{Object: key.Object, Width: key.Field.Width}
	}
	for id, key := range numbered(keys) {
		table.MatchFields = append(table.MatchFields, &p4configv1.MatchField{
			Id: id, Name: key.Name, Bitwidth: int32(key.Width), Annotations: key.Annotations,
			Doc:   documentation(key.Object),
			Match: &p4configv1.MatchField_MatchType_{MatchType: infoMatchTypes[t.Keys[len(table.MatchFields)].Kind]},
		})
	}
	for _, a := range t.Actions {
		use := &p4configv1.ActionRef{Id: d.preamble(p4configv1.P4Ids_ACTION, a.Name).Id, Annotations: a.UseAnnotations}
		if a.TableOnly {
			use.Scope = p4configv1.ActionRef_TABLE_ONLY
		} else if a.DefaultOnly {
			use.Scope = p4configv1.ActionRef_DEFAULT_ONLY
		}
		if t.ConstDefault && a == t.Default.Action {
			table.ConstDefaultActionId = use.Id
		}
		table.ActionRefs = append(table.ActionRefs, use)
	}
	if t.Counter != nil && !t.Counter.Hidden {
		table.DirectResourceIds = []uint32{d.preamble(p4configv1.P4Ids_DIRECT_COUNTER, t.Counter.Name).Id}
	}
	if t.Timeout {
		table.IdleTimeoutBehavior = p4configv1.Table_NOTIFY_CONTROL
	}
	d.info.Tables = append(d.info.Tables, table)
}

func counterPrefix(c *ir.Counter) p4configv1.P4Ids_Prefix {
	if c.Direct {
		return p4configv1.P4Ids_DIRECT_COUNTER
	}
	return p4configv1.P4Ids_COUNTER
}

func (d describer) counter(c *ir.Counter) {
	preamble, spec := d.preamble(counterPrefix(c), c.Name), &p4configv1.CounterSpec{Unit: counterUnits[c.Unit]}
	if c.Direct {
		table := d.preamble(p4configv1.P4Ids_TABLE, c.Table.Name)
		d.info.DirectCounters = append(d.info.DirectCounters, &p4configv1.DirectCounter{
			Preamble: preamble, Spec: spec, DirectTableId: table.Id,
		})
	} else {
		d.info.Counters = append(d.info.Counters, &p4configv1.Counter{
			Preamble: preamble, Spec: spec, Size: int64(c.Size),
		})
	}
}

func (d describer) digest(digest *ir.Digest) {
	layout := &p4configv1.P4StructTypeSpec{}
	for _, m := range digest.Members {
		layout.Members = append(layout.Members,
			&p4configv1.P4StructTypeSpec_Member{Name: m.Name, TypeSpec: bitstring(m.Width, false)})
	}
	if d.info.TypeInfo.Structs == nil {
		d.info.TypeInfo.Structs = map[string]*p4configv1.P4StructTypeSpec{}
	}
	d.info.TypeInfo.Structs[digest.Name] = layout
	d.info.Digests = append(d.info.Digests, &p4configv1.Digest{
		Preamble: d.declare(p4configv1.P4Ids_DIGEST, digest.Object),
		TypeSpec: &p4configv1.P4DataTypeSpec{
			TypeSpec: &p4configv1.P4DataTypeSpec_Struct{Struct: &p4configv1.P4NamedType{Name: digest.Name}},
		},
	})
}

// controllerHeader takes its id from the name of its type, but is named for its role.
func (d describer) controllerHeader(r *ir.ControllerHeader) {
	header := &p4configv1.ControllerPacketMetadata{Preamble: d.preamble(p4configv1.P4Ids_CONTROLLER_HEADER, r.Name)}
	header.Preamble.Name, header.Preamble.Alias = r.Role, r.Role
	for id, m := range numbered(r.Members) {
		header.Metadata = append(header.Metadata, &p4configv1.ControllerPacketMetadata_Metadata{
			Id: id, Name: m.Name, Bitwidth: int32(m.Width), Annotations: m.Annotations,
		})
	}
	d.info.ControllerPacketMetadata = append(d.info.ControllerPacketMetadata, header)
}

func bitstring(width int, signed bool) *p4configv1.P4DataTypeSpec {
	spec := &p4configv1.P4BitstringLikeTypeSpec{
		TypeSpec: &p4configv1.P4BitstringLikeTypeSpec_Bit{Bit: &p4configv1.P4BitTypeSpec{Bitwidth: int32(width)}},
	}
	if signed {
		spec.TypeSpec = &p4configv1.P4BitstringLikeTypeSpec_Int{Int: &p4configv1.P4IntTypeSpec{Bitwidth: int32(width)}}
	}
	return &p4configv1.P4DataTypeSpec{TypeSpec: &p4configv1.P4DataTypeSpec_Bitstring{Bitstring: spec}}
}
