package v1model_test

import (
	"fmt"
	"testing"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"

	"github.com/wiresum/wiresum/internal/testing/must"
)

// Pieces of entities, in protobuf text.

func entry(table string, parts ...any) string {
	return fmt.Sprintf("table_entry { table_id: $%s %s}", table, fmt.Sprintln(parts...))
}

func match(field int, kind, body string) string {
	return fmt.Sprintf("match { field_id: %d %s { %s } }", field, kind, body)
}

func exact(value string) string { return match(1, "exact", `value: "`+value+`"`) }

func prefix(value string, length int) string {
	return match(1, "lpm", fmt.Sprintf(`value: "%s" prefix_len: %d`, value, length))
}

func between(low, high string) string { return match(1, "range", `low: "`+low+`" high: "`+high+`"`) }

func ternary(value, mask string) string {
	return match(2, "ternary", `value: "`+value+`" mask: "`+mask+`"`)
}

func set(value string) string {
	return `action { action { action_id: $set params { param_id: 1 value: "` + value + `" } } }`
}

func call(action string) string { return "action { action { action_id: $" + action + " } }" }

func group(body string) string {
	return "packet_replication_engine_entry { multicast_group_entry { " + body + " } }"
}

func session(body string) string {
	return "packet_replication_engine_entry { clone_session_entry { " + body + " } }"
}

const (
	isDefault = "is_default_action: true"
	ranked    = "priority: 1"
)

// TestUpdateCodes runs in order, on one switch.
func TestUpdateCodes(t *testing.T) {
	one, set1 := exact(`\1`), set(`\1`)
	tests := []struct {
		name   string
		op     p4v1.Update_Type
		entity string
		want   codes.Code
	}{
		{"insert", insert, entry("by_value", one, set1), codes.OK},
		{"insert again", insert, entry("by_value", one, set1), codes.AlreadyExists},
		{"insert again, padded", insert, entry("by_value", exact(`\0\0\0\1`), set1), codes.AlreadyExists},
		{"modify", modify, entry("by_value", one, call("drop")), codes.OK},
		{"modify a missing entry", modify, entry("by_value", exact(`\2`), set1), codes.NotFound},
		{"delete a missing entry", remove, entry("by_value", exact(`\2`)), codes.NotFound},
		{"empty bytes are zero", insert, entry("by_value", exact(``), set(``)), codes.OK},
		{"last free place", insert, entry("by_value", exact(`\2`), set1), codes.OK},
		{"full table", insert, entry("by_value", exact(`\3`), set1), codes.Unknown},
		{"modify in a full table", modify, entry("by_value", one, set1), codes.OK},
		{"delete", remove, entry("by_value", one), codes.OK},
		{"no update type", p4v1.Update_UNSPECIFIED, entry("by_value", one, set1), codes.InvalidArgument},
		{"no entity", insert, "", codes.Unknown},
		{"unknown table", insert, "table_entry { table_id: 0x02000001 }", codes.InvalidArgument},
		{"id of another type", insert, "table_entry { table_id: $set }", codes.InvalidArgument},

		{"key too wide", insert, entry("by_value", exact(`\1\0\0`), set1), codes.InvalidArgument},
		{"key missing", insert, entry("by_value", set1), codes.InvalidArgument},
		{"key repeated", insert, entry("by_value", one, one, set1), codes.InvalidArgument},
		{"key of another kind", insert, entry("by_value", prefix(`\1`, 16), set1), codes.InvalidArgument},
		{"unknown key field", insert, entry("by_rank", match(9, "exact", ""), set1, ranked), codes.InvalidArgument},
		{"needless priority", insert, entry("by_value", one, set1, ranked), codes.InvalidArgument},
		{"idle timeout", insert, entry("by_value", one, set1, "idle_timeout_ns: 5"), codes.InvalidArgument},
		{"meter config", insert, entry("by_value", one, set1, "meter_config {}"), codes.InvalidArgument},
		{"time since last hit", insert, entry("by_value", one, set1, "time_since_last_hit {}"), codes.InvalidArgument},
		{"counter data without a counter", insert, entry("by_prefix", set1, "counter_data {}"), codes.InvalidArgument},

		{"no action", insert, entry("by_value", one), codes.InvalidArgument},
		{"another table's action", insert, entry("by_value", one, call("unused")), codes.InvalidArgument},
		{"parameter missing", insert, entry("by_value", one, call("set")), codes.InvalidArgument},
		{"parameter too wide", insert, entry("by_value", one, set(`\1\0`)), codes.InvalidArgument},
		{
			"unknown parameter", insert, entry("by_value", one,
				"action { action { action_id: $set params { param_id: 2 } } }"), codes.InvalidArgument,
		},
		{
			"indirect action", insert, entry("by_value", one, "action { action_profile_member_id: 1 }"),
			codes.InvalidArgument,
		},
		{"default-only action", insert, entry("by_prefix", call("drop")), codes.PermissionDenied},
		{"table-only action", modify, entry("by_prefix", isDefault, call("unused")), codes.PermissionDenied},

		{"prefix", insert, entry("by_prefix", prefix(`\x80\0`, 1), set1), codes.OK},
		{"prefix left out", insert, entry("by_prefix", set1), codes.OK},
		{"empty prefix", insert, entry("by_prefix", prefix(`\0`, 0), set1), codes.InvalidArgument},
		{"prefix too long", insert, entry("by_prefix", prefix(`\0`, 17), set1), codes.InvalidArgument},
		{"bits past the prefix", insert, entry("by_prefix", prefix(`\1`, 15), set1), codes.InvalidArgument},

		{"range", insert, entry("by_rank", between(`\1`, `\5`), set1, ranked), codes.OK},
		{"same key, other priority", insert, entry("by_rank", between(`\1`, `\5`), set1, "priority: 2"), codes.OK},
		{"delete by another priority", remove, entry("by_rank", between(`\1`, `\5`), "priority: 3"), codes.NotFound},
		{"no priority", insert, entry("by_rank", between(`\1`, `\6`), set1), codes.InvalidArgument},
		{"reversed range", insert, entry("by_rank", between(`\5`, `\1`), set1, ranked), codes.InvalidArgument},
		{"full range", insert, entry("by_rank", between(`\0\0`, `\xff\xff`), set1, ranked), codes.InvalidArgument},
		{
			"short range that looks full", insert, entry("by_rank", between(`\0`, `\xff`), set1, ranked),
			codes.InvalidArgument,
		},
		{"the same, padded", insert, entry("by_rank", between(`\0\0`, `\0\xff`), set1, ranked), codes.OK},
		{"empty mask", insert, entry("by_rank", ternary(`\0`, `\0`), set1, ranked), codes.InvalidArgument},
		{"bits outside the mask", insert, entry("by_rank", ternary(`\3`, `\1`), set1, ranked), codes.InvalidArgument},
		{"mask too wide", insert, entry("by_rank", ternary(`\1`, `\xff\xff`), set1, ranked), codes.InvalidArgument},

		{"set default", modify, entry("by_value", isDefault, set1), codes.OK},
		{"reset default", modify, entry("by_value", isDefault), codes.OK},
		{"insert default", insert, entry("by_value", isDefault, set1), codes.InvalidArgument},
		{"delete default", remove, entry("by_value", isDefault), codes.InvalidArgument},
		{"default with a key", modify, entry("by_value", isDefault, one, set1), codes.InvalidArgument},
		{"constant default", modify, entry("by_rank", isDefault, set1), codes.PermissionDenied},
		{"insert among constants", insert, entry("fixed", exact(`\3`), set1), codes.Unknown},
		{"insert a constant again", insert, entry("fixed", one, set1), codes.Unknown},
		{"modify a constant", modify, entry("fixed", one, set1), codes.NotFound},
		{"delete a constant", remove, entry("fixed", one), codes.NotFound},

		{"counter", modify, "counter_entry { counter_id: $kinds index { index: 3 } }", codes.OK},
		{"clear a counter", remove, "counter_entry { counter_id: $kinds index {} }", codes.OK},
		{"insert a counter", insert, "counter_entry { counter_id: $kinds index {} }", codes.InvalidArgument},
		{"counter without index", modify, "counter_entry { counter_id: $kinds }", codes.Unimplemented},
		{"negative index", modify, "counter_entry { counter_id: $kinds index { index: -1 } }", codes.InvalidArgument},
		{"index past the end", modify, "counter_entry { counter_id: $kinds index { index: 4 } }", codes.Unknown},
		{"unknown counter", modify, "counter_entry { counter_id: 0x12000001 index {} }", codes.InvalidArgument},
		{"direct counter", modify, "direct_counter_entry {" + entry("by_value", exact(`\2`)) + "}", codes.OK},
		{
			"direct counter of a missing entry", modify, "direct_counter_entry {" + entry("by_value", one) + "}",
			codes.InvalidArgument,
		},
		{
			"direct counter of a default", modify,
			"direct_counter_entry {" + entry("by_value", isDefault) + "}", codes.Unknown,
		},
		{
			"table without a direct counter", modify, "direct_counter_entry {" + entry("by_prefix") + "}",
			codes.InvalidArgument,
		},

		{"register", modify, "register_entry { register_id: $visits index {} }", codes.Unimplemented},
		{"value set", modify, "value_set_entry {}", codes.Unimplemented},
		{"extern", modify, "extern_entry {}", codes.Unimplemented},
		{"meter", modify, "meter_entry { meter_id: 0x14000001 }", codes.InvalidArgument},
		{"profile member", insert, "action_profile_member { action_profile_id: 0x11000001 }", codes.InvalidArgument},

		{"modify a digest too early", modify, "digest_entry { digest_id: $sighting_t }", codes.NotFound},
		{"digest", insert, "digest_entry { digest_id: $sighting_t }", codes.OK},
		{"digest again", insert, "digest_entry { digest_id: $sighting_t }", codes.AlreadyExists},
		{"delete a digest", remove, "digest_entry { digest_id: $sighting_t }", codes.OK},
		{"unknown digest", insert, "digest_entry { digest_id: 0x17000001 }", codes.NotFound},

		{"group", insert, group("multicast_group_id: 1 replicas { egress_port: 1 }"), codes.OK},
		{"group again", insert, group("multicast_group_id: 1"), codes.AlreadyExists},
		{"missing group", modify, group("multicast_group_id: 2"), codes.NotFound},
		{"group 0", insert, group(""), codes.InvalidArgument},
		{"group id too high", insert, group("multicast_group_id: 32768"), codes.OutOfRange},
		{
			"repeated replica", insert, group("multicast_group_id: 2 replicas { egress_port: " +
				"1 } replicas { egress_port: 1 }"), codes.InvalidArgument,
		},
		{"delete a group", remove, group("multicast_group_id: 1"), codes.OK},
		{"session", insert, session("session_id: 1 replicas { egress_port: 1 }"), codes.OK},
		{"session id too high", insert, session("session_id: 32768"), codes.InvalidArgument},
		{"class of service", insert, session("session_id: 2 class_of_service: 1"), codes.Unimplemented},
		{"truncated clones", insert, session("session_id: 2 packet_length_bytes: 20"), codes.Unknown},
	}
	eachLoaded(t, func(t *testing.T, c *client) {
		for _, test := range tests {
			err := c.write(test.op, test.entity)
			if test.want == codes.OK {
				wantCode(t, test.name, err, codes.OK)
				continue
			}
			wantCode(t, test.name, err, codes.Unknown)
			wantEqual(t, test.name, updateCodes(err), []codes.Code{test.want})
		}
	})
}

func TestBatchGoesOnAfterAnError(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		first, second := entry("by_value", exact(`\1`), set(`\1`)), entry("by_value", exact(`\2`), set(`\2`))
		err := c.write(insert, first, first, second)
		wantEqual(t, "codes", updateCodes(err), []codes.Code{codes.OK, codes.AlreadyExists, codes.OK})
		c.wantRead(entry("by_value"), first, second)

		_, err = c.Write(c.ctx, &p4v1.WriteRequest{DeviceId: c.device, Atomicity: p4v1.WriteRequest_DATAPLANE_ATOMIC})
		wantCode(t, "atomic write", err, codes.Unimplemented)
		wantEqual(t, "its details", updateCodes(err), nil)
	})
}

func TestReadCodes(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		for filter, want := range map[string]codes.Code{
			"":                                     codes.Unknown,
			"table_entry { table_id: 0x02000001 }": codes.InvalidArgument,
			entry("by_value", exact(`\1\0\0`)):     codes.InvalidArgument,
			entry("by_value", "time_since_last_hit {}"):                codes.InvalidArgument,
			"counter_entry { counter_id: $kinds index { index: 4 } }":  codes.Unknown,
			"counter_entry { counter_id: $kinds index { index: -1 } }": codes.InvalidArgument,
			"direct_counter_entry {}":                                  codes.InvalidArgument,
			"direct_counter_entry { table_entry {} }":                  codes.Unimplemented,
			"register_entry { register_id: $visits }":                  codes.Unimplemented,
			"digest_entry {}":                         codes.Unimplemented,
			"digest_entry { digest_id: $sighting_t }": codes.NotFound,
			"meter_entry {}":                          codes.OK,
			"action_profile_member {}":                codes.OK,
			group("multicast_group_id: 1"):            codes.NotFound,
			session(""):                               codes.OK,
		} {
			_, err := c.read(filter)
			wantCode(t, filter, err, want)
		}
		got, err := c.read(entry("fixed"), "register_entry {}", entry("fixed"))
		wantCode(t, "read that fails half way", err, codes.Unimplemented)
		wantEqual(t, "entries before the error", len(got), 2)
	})
}

func TestReadBack(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		const note = `metadata: "note"`
		optional := match(3, "optional", `value: "\3"`)
		must.Do(t, c.write(insert,
			entry("by_value", exact(`\0\0`), set(`\0\0\7`), note),
			entry("by_prefix", prefix(`\1\0`, 8), set(`\1`)),
			entry("by_rank", optional, between(`\0\0`, `\0\xff`), set(`\1`), "priority: 5"),
			entry("by_rank", ternary(`\0\1`, `\0\3`), set(`\2`), "priority: 6"),
			group("multicast_group_id: 1 replicas { egress_port: 2 instance: 3 }"),
		))
		// Values come back in their shortest form, and keys in P4Info order.
		value := entry("by_value", exact(`\0`), set(`\7`), note)
		lpm := entry("by_prefix", prefix(`\1\0`, 8), set(`\1`))
		rank5 := entry("by_rank", between(`\0`, `\xff`), optional, set(`\1`), "priority: 5")
		rank6 := entry("by_rank", ternary(`\1`, `\3`), set(`\2`), "priority: 6")
		fixed1, fixed2 := entry("fixed", exact(`\1`), set(`\x11`)), entry("fixed", exact(`\2`), set(`\x22`))

		c.wantRead("table_entry {}", value, lpm, rank5, rank6, fixed1, fixed2)
		c.wantRead(entry("by_rank", "priority: 6"), rank5, rank6)
		c.wantRead(entry("by_rank", ternary(`\1`, `\3`), "priority: 6"), rank6)
		c.wantRead(entry("fixed", exact(`\2`)), fixed2)
		c.wantRead(entry("by_value", exact(`\x09`)))
		c.wantRead(group(""), group("multicast_group_id: 1 replicas { egress_port: 2 instance: 3 }"))
	})
}

func TestDefaultAction(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		reset, changed := entry("by_value", isDefault), entry("by_value", isDefault, set(`\x09`))
		c.wantResult(byValue, 1, missed)
		must.Do(t, c.write(modify, changed))
		c.wantResult(byValue, 1, 9)
		c.wantRead(reset, changed)
		must.Do(t, c.write(modify, reset))
		c.wantResult(byValue, 1, missed)
		c.wantRead(reset, entry("by_value", isDefault, set(`\xdd`)))
	})
}

func TestBestEntryWins(t *testing.T) {
	eachLoaded(t, func(_ *testing.T, c *client) {
		c.writeSTF(insert,
			"by_prefix key:0x1200/8 set(result:1)",
			"by_prefix key:0x1234/14 set(result:3)",
			"by_prefix key:0x1230/12 set(result:2)",
			"by_rank 1 key:0x100->0x300 set(result:1)",
			"by_rank 3 key:0x200->0x2ff short_key:0x**1 set(result:3)",
			"by_rank 2 key:0x200->0x200 set(result:2)",
			"by_rank 9 ingress_port:4 set(result:9)",
		)
		for key, want := range map[uint16]int{0x1237: 3, 0x1238: 2, 0x1240: 1, 0x1300: dropped} {
			c.wantResult(byPrefix, key, want)
		}
		for key, want := range map[uint16]int{0xff: missed, 0x100: 1, 0x200: 2, 0x211: 3, 0x300: 1, 0x301: missed} {
			c.wantResult(byRank, key, want)
		}
		c.wantResult(byFixed, 2, 0x22)

		c.writeSTF(remove, "by_prefix key:0x1234/14 set(result:3)", "by_rank 2 key:0x200->0x200 set(result:2)")
		c.writeSTF(modify, "by_rank 1 key:0x100->0x300 set(result:7)")
		c.wantResult(byPrefix, 0x1237, 2)
		c.wantResult(byRank, 0x200, 7)
	})
}

func TestCounters(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		cell := func(i int, data string) string {
			return fmt.Sprintf("counter_entry { counter_id: $kinds index { index: %d } data { %s } }", i, data)
		}
		direct := func(data string) string {
			return "direct_counter_entry {" + entry("by_value", exact(`\1`)) + "data {" + data + "} }"
		}
		const twice = "packet_count: 2 byte_count: 8"
		c.writeSTF(insert, "by_value key:1 set(result:1)")
		must.Do(t, c.write(modify, cell(3, "packet_count: 10 byte_count: 100")))
		c.exchange(probe(byValue, 1), probe(byValue, 1), probe(byValue, 2), probe(byFixed, 1), probe(visit, 0))
		c.wantRead("counter_entry {}",
			cell(0, "packet_count: 3 byte_count: 12"), cell(1, ""), cell(2, ""),
			cell(3, "packet_count: 11 byte_count: 104"))

		c.writeSTF(modify, "by_value key:1 set(result:2)") // keeps the count
		c.wantRead("direct_counter_entry {"+entry("by_value")+"}", direct(twice))
		c.wantRead(entry("by_value", "counter_data {}"),
			entry("by_value", exact(`\1`), set(`\2`), "counter_data {", twice, "}"))

		must.Do(t, c.write(remove, cell(0, ""), direct("")))
		c.wantRead(cell(0, ""), cell(0, ""))
		c.wantRead(direct(""), direct(""))
	})
}
