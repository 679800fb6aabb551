package isa

import configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

// Prefix begins the P4Runtime name of every table and counter.
const Prefix = "np5."

// ActionName is the P4Runtime name of a table's one action.
func (s *Structure) ActionName() string { return Prefix + s.Name + "_result" }

// P4Info describes to a controller the tables, statistics and messages of a
// checked image. Learned structures and counters are the program's own.
func (im *Image) P4Info() *configv1.P4Info {
	info := &configv1.P4Info{
		PkgInfo:  &configv1.PkgInfo{Arch: "wiresum_np5_model"},
		TypeInfo: &configv1.P4TypeInfo{Structs: map[string]*configv1.P4StructTypeSpec{}},
	}
	for i, s := range im.Structures {
		preamble := func(kind configv1.P4Ids_Prefix, name string) *configv1.Preamble {
			p := &configv1.Preamble{Id: uint32(kind)<<24 | uint32(i+1), Name: name}
			if s.Brief != "" && kind != configv1.P4Ids_ACTION {
				p.Doc = &configv1.Documentation{Brief: s.Brief}
			}
			return p
		}
		switch s.Kind {
		case Table:
			action := &configv1.Action{Preamble: preamble(configv1.P4Ids_ACTION, s.ActionName())}
			for n, f := range s.Results() {
				action.Params = append(action.Params, &configv1.Action_Param{
					Id: uint32(n + 1), Name: f.Name, Bitwidth: int32(f.Bits),
				})
			}
			info.Actions = append(info.Actions, action)
			info.Tables = append(info.Tables, &configv1.Table{
				Preamble: preamble(configv1.P4Ids_TABLE, Prefix+s.Name), Size: int64(s.Size),
				MatchFields: matchFields(s.Keys()),
				ActionRefs:  []*configv1.ActionRef{{Id: action.GetPreamble().GetId()}},
			})
		case Statistics:
			info.Counters = append(info.Counters, &configv1.Counter{
				Preamble: preamble(configv1.P4Ids_COUNTER, Prefix+s.Name), Size: int64(s.Size),
				Spec: &configv1.CounterSpec{Unit: configv1.CounterSpec_BOTH},
			})
		case Message:
			info.TypeInfo.Structs[s.Name] = structOf(s.Fields)
			info.Digests = append(info.Digests, &configv1.Digest{
				Preamble: preamble(configv1.P4Ids_DIGEST, s.Name),
				TypeSpec: &configv1.P4DataTypeSpec{
					TypeSpec: &configv1.P4DataTypeSpec_Struct{Struct: &configv1.P4NamedType{Name: s.Name}},
				},
			})
		}
	}
	return info
}

func matchFields(keys []Field) (fields []*configv1.MatchField) {
	for i, key := range keys {
		match := map[FieldKind]configv1.MatchField_MatchType{
			Key: configv1.MatchField_EXACT, RangeKey: configv1.MatchField_RANGE,
			TernaryKey: configv1.MatchField_TERNARY,
		}[key.Kind]
		fields = append(fields, &configv1.MatchField{
			Id: uint32(i + 1), Name: key.Name, Bitwidth: int32(key.Bits),
			Match: &configv1.MatchField_MatchType_{MatchType: match},
		})
	}
	return fields
}

func structOf(members []Field) *configv1.P4StructTypeSpec {
	spec := &configv1.P4StructTypeSpec{}
	for _, m := range members {
		bits := &configv1.P4BitstringLikeTypeSpec{
			TypeSpec: &configv1.P4BitstringLikeTypeSpec_Bit{Bit: &configv1.P4BitTypeSpec{Bitwidth: int32(m.Bits)}},
		}
		spec.Members = append(spec.Members, &configv1.P4StructTypeSpec_Member{
			Name: m.Name, TypeSpec: &configv1.P4DataTypeSpec{
				TypeSpec: &configv1.P4DataTypeSpec_Bitstring{Bitstring: bits},
			},
		})
	}
	return spec
}
