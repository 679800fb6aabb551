package frontend

import "fmt"

// Error is a compiler's objection to a program.
type Error struct {
	File         string
	Line, Column int // from 1; 0 when unknown
	Message      string

	// Unsupported means that the program may be valid P4, but uses something
	// that the built-in front end lacks. Message then names that thing.
	Unsupported bool
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += fmt.Sprintf(":%d", e.Line)
	}
	if e.Column > 0 {
		where += fmt.Sprintf(":%d", e.Column)
	}
	if e.Unsupported {
		return fmt.Sprintf("%s: unsupported: %s; use --frontend p4c", where, e.Message)
	}
	return fmt.Sprintf("%s: %s", where, e.Message)
}
