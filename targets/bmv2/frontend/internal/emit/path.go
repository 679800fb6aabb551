package emit

import (
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
)

// A path is all that is left to do from some point of a parser or pipeline:
// body, and then next. Nil is the end. Those that something leads to become
// the states or nodes of a graph.
type path struct {
	body  []ir.Stmt
	next  *path
	leave *path // where a Leave in body goes
	name  string
}

// through returns the path that runs body, then goes to next.
func through(body []ir.Stmt, next, leave *path) *path {
	if len(body) == 0 {
		return next
	}
	return &path{body: body, next: next, leave: leave}
}

// after returns what follows the first n statements of p.
func (p *path) after(n int) *path { return through(p.body[n:], p.next, p.leave) }
