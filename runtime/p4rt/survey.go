package p4rt

import (
	"context"
	"errors"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
)

// arbitration is how a server chooses its primary.
type arbitration int

const (
	// promoting is BMv2's way: the highest id that is connected wins, in one election for all roles.
	promoting arbitration = iota
	// byRole is the specification's: each role has an election, which only the highest id ever seen can win.
	byRole
	// oneRole is the specification's, on a server that has only the default role.
	oneRole
)

// On a server with roles wiresum has two of its own, and leaves the default role's election alone.
const (
	writerRole  = "wiresum"
	watcherRole = "wiresum-watch"
)

// survey is what a server shows to streams that cannot demote anyone.
type survey struct {
	arbitration
	// answer tells of the default role. It is nil if someone holds id 0 on BMv2.
	answer *p4v1.MasterArbitrationUpdate
}

// survey opens streams without an election id. The specification admits any
// number of them, and makes none primary. BMv2 takes them for id 0, so it
// refuses the second.
func (c *Client) survey(ctx context.Context) (survey, error) {
	first, err := c.openStream(ctx, "", nil, nil)
	if errors.Is(err, errElectionIDTaken) {
		return survey{promoting, nil}, nil
	} else if err != nil {
		return survey{}, err
	}
	defer first.close()
	if isPrimary(first.first) {
		return survey{promoting, first.first}, nil
	}
	if _, err := c.peek(ctx, "", nil); errors.Is(err, errElectionIDTaken) {
		return survey{promoting, first.first}, nil
	} else if err != nil {
		return survey{}, err
	}
	// A server without roles either refuses one, or leaves it out of its answer.
	answer, err := c.peek(ctx, writerRole, nil)
	switch {
	case answer.GetRole().GetName() == writerRole:
		return survey{byRole, first.first}, nil
	case err == nil || errors.Is(err, errElectionIDTaken) || errors.Is(err, errRoleRefused):
		return survey{oneRole, first.first}, nil
	}
	return survey{}, err
}

// peek returns the answer to a bid, which it withdraws at once.
func (c *Client) peek(ctx context.Context, role string, id *p4v1.Uint128) (*p4v1.MasterArbitrationUpdate, error) {
	s, err := c.openStream(ctx, role, id, nil)
	if err != nil {
		return nil, err
	}
	s.close()
	return s.first, nil
}

func isPrimary(update *p4v1.MasterArbitrationUpdate) bool {
	return codes.Code(update.GetStatus().GetCode()) == codes.OK
}

// isBackup reports whether someone else is primary. With NOT_FOUND, nobody is.
func isBackup(update *p4v1.MasterArbitrationUpdate) bool {
	return !isPrimary(update) && codes.Code(update.GetStatus().GetCode()) != codes.NotFound
}
