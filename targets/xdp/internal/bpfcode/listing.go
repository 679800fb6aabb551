package bpfcode

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/cilium/ebpf/asm"
)

// Listing returns the object for a person to read, in the notation of the
// kernel's verifier and of llvm-objdump. Numbers are those of instructions
// within their function.
func (o *Object) Listing() []byte {
	var b bytes.Buffer
	writeDoc(&b, o.Doc)
	for _, m := range o.Maps {
		b.WriteByte('\n')
		writeDoc(&b, m.Doc)
		fmt.Fprintf(&b, "map %s: %s of %d\n", m.Name, m.Type, m.Entries)
		writeStruct(&b, m.Key)
		writeStruct(&b, m.Value)
	}
	for _, v := range o.Variables {
		b.WriteByte('\n')
		writeDoc(&b, v.Doc)
		fmt.Fprintf(&b, "variable %s, in section %s\n", v.Name, v.Section())
		writeStruct(&b, v.Type)
	}
	for _, f := range o.Functions {
		b.WriteByte('\n')
		f.list(&b)
	}
	return b.Bytes()
}

func writeDoc(b *bytes.Buffer, doc string) {
	for text := range strings.Lines(doc) {
		fmt.Fprintln(b, strings.TrimSpace("; "+text))
	}
}

func writeStruct(b *bytes.Buffer, s *Struct) {
	if s == nil {
		return
	}
	for _, f := range s.fields {
		fmt.Fprintf(b, "%10d  u%-2d %s", f.Offset, 8*f.Size, f.Name)
		if f.Length > 0 {
			fmt.Fprintf(b, "[%d]", f.Length)
		}
		b.WriteByte('\n')
	}
}

func (f *Function) list(b *bytes.Buffer) {
	writeDoc(b, f.Doc)
	fmt.Fprintf(b, "function %s, in section %s\n", f.Name, f.Section)
	writeStruct(b, f.Argument)
	slot := 0
	for _, l := range f.lines {
		if l.comment != "" {
			b.WriteByte('\n')
		}
		for _, label := range l.labels {
			fmt.Fprintf(b, "%s:\n", label)
		}
		if l.comment != "" {
			fmt.Fprintf(b, "        ; %s\n", l.comment)
		}
		if l.operand == "" {
			fmt.Fprintf(b, "%6d  %s\n", slot, l.text())
		} else {
			fmt.Fprintf(b, "%6d  %-36s; %s\n", slot, l.text(), l.operand)
		}
		slot += int(l.Width())
	}
}

var (
	operators = map[asm.ALUOp]string{
		asm.Mov: "=", asm.Add: "+=", asm.Sub: "-=", asm.Mul: "*=", asm.And: "&=", asm.Or: "|=", asm.Xor: "^=",
		asm.LSh: "<<=", asm.RSh: ">>=", asm.ArSh: "s>>=",
	}
	comparisons = map[asm.JumpOp]string{
		asm.JEq: "==", asm.JNE: "!=", asm.JGT: ">", asm.JGE: ">=", asm.JLT: "<", asm.JLE: "<=", asm.JSet: "&",
		asm.JSGT: "s>", asm.JSGE: "s>=", asm.JSLT: "s<", asm.JSLE: "s<=",
	}
	capital = regexp.MustCompile(`[A-Z]`)
)

func (l *line) text() string {
	op, class := l.OpCode, l.OpCode.Class()
	switch {
	case op.IsDWordLoad() && l.Reference() != "":
		return fmt.Sprintf("r%d = %s ll", l.Dst, l.Reference())
	case op.IsDWordLoad():
		return fmt.Sprintf("r%d = %#x ll", l.Dst, uint64(l.Constant))
	case class == asm.LdXClass:
		return fmt.Sprintf("r%d = *%s", l.Dst, l.memory(l.Src))
	case class == asm.StClass:
		return fmt.Sprintf("*%s = %s", l.memory(l.Dst), number(l.Constant))
	case class == asm.StXClass && op.Mode() == asm.MemMode:
		return fmt.Sprintf("*%s = r%d", l.memory(l.Dst), l.Src)
	case op.AtomicOp() == asm.AddAtomic:
		return fmt.Sprintf("lock *%s += r%d", l.memory(l.Dst), l.Src)
	case op.ALUOp() == asm.Swap:
		return fmt.Sprintf("r%d = be%d r%[1]d", l.Dst, l.Constant)
	case op.ALUOp() == asm.Neg:
		return fmt.Sprintf("%s = -%[1]s", l.register(l.Dst))
	case operators[op.ALUOp()] != "":
		return fmt.Sprintf("%s %s %s", l.register(l.Dst), operators[op.ALUOp()], l.source())
	case comparisons[op.JumpOp()] != "":
		return fmt.Sprintf("if %s %s %s goto %s",
			l.register(l.Dst), comparisons[op.JumpOp()], l.source(), l.Reference())
	case op.JumpOp() == asm.Ja:
		return "goto " + l.Reference()
	case op.JumpOp() == asm.Exit:
		return "exit"
	case l.IsFunctionCall():
		return "call " + l.Reference()
	case l.IsBuiltinCall():
		helper := strings.TrimPrefix(asm.BuiltinFunc(l.Constant).String(), "Fn")
		return "call bpf" + strings.ToLower(capital.ReplaceAllString(helper, "_$0"))
	}
	return fmt.Sprint(l.Instruction)
}

func (l *line) register(r asm.Register) string {
	if class := l.OpCode.Class(); class == asm.ALUClass || class == asm.Jump32Class {
		return fmt.Sprintf("w%d", r)
	}
	return fmt.Sprintf("r%d", r)
}

func (l *line) source() string {
	if l.OpCode.Source() == asm.RegSource {
		return l.register(l.Src)
	}
	return number(l.Constant)
}

func (l *line) memory(base asm.Register) string {
	sign, offset := '+', int(l.Offset)
	if offset < 0 {
		sign, offset = '-', -offset
	}
	return fmt.Sprintf("(u%d *)(r%d %c %d)", 8*l.OpCode.Size().Sizeof(), base, sign, offset)
}

func number(n int64) string {
	if n > -1024 && n < 1024 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%#x", n)
}
