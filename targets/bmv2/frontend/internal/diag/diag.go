// Package diag carries a fault in a P4 program, with its position, from deep
// inside the compiler to its caller.
package diag

import "fmt"

// Pos is a place in a source file. Lines and columns count from 1.
type Pos struct {
	File         string
	Line, Column int
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Fault is the reason that a compilation stopped.
type Fault struct {
	Pos
	Message     string
	Unsupported bool
}

// Fail stops the compilation because the program is wrong.
func (p Pos) Fail(format string, args ...any) {
	panic(&Fault{Pos: p, Message: fmt.Sprintf(format, args...)})
}

// Refuse stops the compilation because the program uses the named feature,
// which may well be valid P4.
func (p Pos) Refuse(format string, args ...any) {
	panic(&Fault{Pos: p, Message: fmt.Sprintf(format, args...), Unsupported: true})
}

// Catch runs compile and returns the fault that stopped it, if any.
func Catch(compile func()) (fault *Fault) {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case *Fault:
			fault = stop
		default:
			panic(stop)
		}
	}()
	compile()
	return nil
}
