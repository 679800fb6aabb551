package p4rtserver

import (
	"cmp"
	"maps"
	"slices"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A table remembers what the controller wrote, so that a target only has to
// look entries up, never to list them.
type table struct {
	info    *configv1.Table
	actions map[uint32]*configv1.Action // all of the program's
	counter *configv1.DirectCounter
	target  Table

	entries  map[string]*storedEntry // by identity
	inserted uint64
	constant []*Entry
	fallback storedEntry
}

type storedEntry struct {
	Entry
	serial   uint64 // reads list entries in order of insertion
	cookie   uint64
	metadata []byte
}

var errNoEntry = status.Error(codes.NotFound, "the table has no such entry")

func (t *table) name() string { return t.info.GetPreamble().GetName() }

func (t *table) write(op p4v1.Update_Type, e *p4v1.TableEntry) error {
	switch {
	case op != p4v1.Update_INSERT && op != p4v1.Update_MODIFY && op != p4v1.Update_DELETE:
		return errUpdateType
	case e.GetTimeSinceLastHit() != nil:
		return invalid("time_since_last_hit cannot be written")
	case e.GetIsDefaultAction() && op != p4v1.Update_MODIFY:
		return invalid("a default entry can only be modified")
	}
	key, err := t.decodeKey(e)
	if err != nil {
		return err
	}
	if op == p4v1.Update_DELETE {
		return t.delete(key.identity())
	}
	stored, err := t.decodeEntry(key, e)
	if err != nil {
		return err
	}
	if e.GetIsDefaultAction() {
		return t.setDefault(stored)
	}
	return t.put(op, stored, e.GetCounterData())
}

func (t *table) delete(id string) error {
	old := t.entries[id]
	if old == nil {
		return errNoEntry
	}
	t.target.Delete(&old.Entry)
	delete(t.entries, id)
	return nil
}

func (t *table) setDefault(e *storedEntry) error {
	if e.Action.Name == "" {
		*e = storedEntry{}
		e.Action, _ = t.target.Builtin()
	}
	if err := t.target.SetDefault(e.Action); err != nil {
		return failed("table %s: %v", t.name(), err)
	}
	t.fallback = *e
	return nil
}

func (t *table) put(op p4v1.Update_Type, e *storedEntry, count *p4v1.CounterData) error {
	id := e.identity()
	switch old := t.entries[id]; {
	case op == p4v1.Update_INSERT && old != nil:
		return status.Error(codes.AlreadyExists, "the table has this entry already")
	case op == p4v1.Update_MODIFY && old == nil:
		return errNoEntry
	case old != nil:
		e.serial, e.Counter = old.serial, old.Counter
	default:
		t.inserted++
		e.serial = t.inserted
		if t.counter != nil {
			e.Counter = new(Counter)
		}
	}
	if err := t.target.Put(&e.Entry); err != nil {
		return failed("table %s: %v", t.name(), err)
	}
	if count != nil {
		e.Counter.set(count, t.counter.GetSpec().GetUnit())
	}
	t.entries[id] = e
	return nil
}

// decodeEntry adds to key all that e has besides.
func (t *table) decodeEntry(key Entry, e *p4v1.TableEntry) (_ *storedEntry, err error) {
	switch {
	case e.GetIsDefaultAction() && t.info.GetConstDefaultActionId() != 0:
		return nil, status.Errorf(codes.PermissionDenied, "table %s has a constant default action", t.name())
	case e.GetAction() != nil:
		if key.Action, err = t.decodeAction(e.GetAction().GetAction(), e.GetIsDefaultAction()); err != nil {
			return nil, err
		}
	case !e.GetIsDefaultAction():
		return nil, invalid("the entry has no action")
	}
	switch {
	case e.GetMeterConfig() != nil:
		return nil, invalid("table %s has no direct meter", t.name())
	case e.GetCounterData() != nil && t.counter == nil:
		return nil, invalid("table %s has no direct counter", t.name())
	case e.GetIdleTimeoutNs() != 0:
		return nil, invalid("table %s has no idle timeout", t.name())
	}
	cookie := e.GetControllerMetadata() //nolint:staticcheck // deprecated, but BMv2 keeps it
	return &storedEntry{Entry: key, cookie: cookie, metadata: e.GetMetadata()}, nil
}

func (t *table) decodeAction(a *p4v1.Action, asDefault bool) (Action, error) {
	refs, info := t.info.GetActionRefs(), t.actions[a.GetActionId()]
	at := slices.IndexFunc(refs, func(r *configv1.ActionRef) bool { return r.GetId() == a.GetActionId() })
	if at < 0 || info == nil {
		return Action{}, invalid("table %s has no action with id %d", t.name(), a.GetActionId())
	}
	name, params := info.GetPreamble().GetName(), info.GetParams()
	if scope := refs[at].GetScope(); asDefault && scope == configv1.ActionRef_TABLE_ONLY || !asDefault && scope == configv1.ActionRef_DEFAULT_ONLY {
		return Action{}, status.Errorf(codes.PermissionDenied, "action %s is %v", name, scope)
	}
	if len(a.GetParams()) != len(params) {
		return Action{}, invalid("action %s takes %d parameters, not %d", name, len(params), len(a.GetParams()))
	}
	args := make([][]byte, len(params))
	for i, param := range params {
		at := slices.IndexFunc(a.GetParams(), func(p *p4v1.Action_Param) bool { return p.GetParamId() == param.GetId() })
		if at < 0 {
			return Action{}, invalid("action %s lacks its parameter %s", name, param.GetName())
		}
		var err error
		if args[i], err = pad(a.GetParams()[at].GetValue(), param.GetBitwidth()); err != nil {
			return Action{}, err
		}
	}
	return Action{Name: name, Args: args}, nil
}

func (t *table) encodeAction(a Action) *p4v1.TableAction {
	for _, ref := range t.info.GetActionRefs() {
		info := t.actions[ref.GetId()]
		if info.GetPreamble().GetName() != a.Name || len(info.GetParams()) != len(a.Args) {
			continue
		}
		out := &p4v1.Action{ActionId: ref.GetId()}
		for i, param := range info.GetParams() {
			out.Params = append(out.Params, &p4v1.Action_Param{ParamId: param.GetId(), Value: shortest(a.Args[i])})
		}
		return &p4v1.TableAction{Type: &p4v1.TableAction_Action{Action: out}}
	}
	return nil
}

func (p *program) readTables(filter *p4v1.TableEntry, found *entities) error {
	for _, id := range selectIDs(filter.GetTableId(), p.config.GetP4Info().GetTables()) {
		t, err := p.table(id)
		if err != nil {
			return err
		}
		if err := t.read(filter, found); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) read(filter *p4v1.TableEntry, found *entities) error {
	if filter.GetTimeSinceLastHit() != nil {
		return invalid("table %s has no idle timeout", t.name())
	}
	selected, err := t.selectEntries(filter)
	for _, e := range selected {
		out := t.encodeKey(&e.Entry)
		out.IsDefaultAction = filter.GetIsDefaultAction()
		out.Action, out.Metadata = t.encodeAction(e.Action), e.metadata
		out.ControllerMetadata = e.cookie //nolint:staticcheck // deprecated, but BMv2 keeps it
		if filter.GetCounterData() != nil && e.Counter != nil {
			out.CounterData = e.Counter.data()
		}
		found.add(&p4v1.Entity{Entity: &p4v1.Entity_TableEntry{TableEntry: out}})
	}
	return err
}

// selectEntries filters by key alone: BMv2 ignores a filter's action, and its
// priority if it has no key.
func (t *table) selectEntries(filter *p4v1.TableEntry) ([]*storedEntry, error) {
	if filter.GetIsDefaultAction() {
		return []*storedEntry{&t.fallback}, nil
	}
	if len(filter.GetMatch()) == 0 {
		return t.all(), nil
	}
	key, err := t.decodeKey(filter)
	if err != nil {
		return nil, err
	}
	id := key.identity()
	if e := t.entries[id]; e != nil {
		return []*storedEntry{e}, nil
	}
	if at := slices.IndexFunc(t.constant, func(e *Entry) bool { return e.identity() == id }); at >= 0 {
		return []*storedEntry{{Entry: *t.constant[at]}}, nil
	}
	return nil, nil
}

func (t *table) all() []*storedEntry {
	all := slices.SortedFunc(maps.Values(t.entries), func(a, b *storedEntry) int { return cmp.Compare(a.serial, b.serial) })
	for _, e := range t.constant {
		all = append(all, &storedEntry{Entry: *e})
	}
	return all
}
