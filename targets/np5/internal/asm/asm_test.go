package asm

import (
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

func assemble(source string) (*isa.Image, error) {
	return Assemble("a.np5", func(name string) ([]byte, error) {
		if name != "a.np5" {
			return nil, fs.ErrNotExist
		}
		return []byte(source), nil
	})
}

func readSample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func roundTrip(t *testing.T, image *isa.Image) {
	decoded, err := isa.Decode(image.Encode())
	if err != nil {
		t.Fatal(err)
	}
	again, err := assemble(string(Disassemble(decoded)))
	if err != nil || !bytes.Equal(again.Encode(), image.Encode()) {
		t.Fatalf("the disassembly gives another image (%v):\n%s", err, Disassemble(decoded))
	}
}

// The stored images pin version 1 of the format, opcodes included.
func TestEveryInstructionAssemblesToTheStoredImage(t *testing.T) {
	used := map[isa.Opcode]bool{}
	for _, sample := range []string{"all", "pick"} {
		image, err := assemble(string(readSample(t, sample+".np5")))
		if err != nil {
			t.Fatal(err)
		}
		for _, in := range image.Code {
			used[in.Opcode] = true
		}
		if !bytes.Equal(image.Encode(), readSample(t, sample+"_v1.img")) {
			t.Errorf("the image of %s changed", sample)
		}
		roundTrip(t, image)
	}
	if len(used) != len(isa.Specs) {
		t.Errorf("the samples have %d of %d opcodes", len(used), len(isa.Specs))
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	// Each case becomes line 6, in its stage.
	const program = ".table t, 4, 1\n.key k, 2\n.counters c, 4\n.stage parse\nbegin: " +
		"jmp begin\n%\n.stage search\nlook: jmp look\n.stage modify\nend: drop\n"
	for line, want := range map[string]string{
		"mul r3, r4, r5":                  `no instruction "mul"`,
		"mov r3, -1":                      `unexpected "-"`,
		"mov r3, 1.5":                     "no whole number",
		"mov r3,":                         "ends too soon",
		"mov r3":                          "takes 2 operands",
		"mov r3, nothing":                 "not defined",
		"mov r3, r4[64]":                  "from 0 to 63",
		"mov r3, r4[3:4]":                 "from 0 to 3",
		"jeq r16384, 0, begin\njmp begin": "16384 registers",
		"jmp nowhere":                     "no label",
		"jmp look":                        "only next leaves a stage",
		"next end":                        "hands packets only to search",
		"lookup r3, t, r4":                "parse stage has no lookup",
		"put r3, 0, 0, 1":                 "parse stage has no put",
		"mov r3, 0":                       "runs off its end",
		"begin:":                          "defined twice",
		".stage egress":                   "the stages are",
		".frobnicate x":                   "no directive",
		`.include "a.np5"`:                "only the main file",
		`.include "absent.np5"`:           "does not exist",
		`.include "../b.np5"`:             "outside",
		".register big, 20000":            "16384 in all",
		".counters d, 0":                  "0 entries",
		strings.Repeat(" ", 5000):         "longer than",
	} {
		_, err := assemble(strings.Replace(program, "%", line, 1))
		if err == nil || !strings.Contains(err.Error(), "a.np5:6: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q on line 6", line, err, want)
		}
	}
}

func TestAStageTouchesOnlyWhatIsItsOwn(t *testing.T) {
	const declarations = ".table t, 4, 1\n.key k, 2\n.learned l, 4, 1\n.stage parse\nbegin: jmp begin\n"
	for _, test := range []struct{ stage, line, want string }{
		{"search", "add r3, r3, 1", "search stage has no add"},
		{"search", "lookup r3, t", "takes 1 keys"},
		{"search", "pick r3, r4, r5", "up to 10 bits"},
		{"search", "pick r3, r16380, r5[2:0]", "past the last register"},
		{"resolve", "get r3, 0, 0, 1", "resolve stage has no get"},
		{"resolve", "learn r3, l, 0", "resolve stage has no learn"},
		{"resolve", "mov length, 0", "can be written"},
		{"resolve", "cread r3, t, 0", "must name a .counters"},
		{"learn", "learn r3, t, 0", "must name a .learned"},
		{"modify", "get r3, 0, 0, 9", "1 to 8 bytes"},
		{"modify", "next begin", "modify stage has no next"},
	} {
		_, err := assemble(declarations + ".stage " + test.stage + "\nhere: " + test.line + "\njmp here")
		if err == nil || !strings.HasPrefix(err.Error(), "a.np5:7: ") || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s in %s: got %v, want %q on line 7", test.line, test.stage, err, test.want)
		}
	}
}

func TestOneErrorHidesNoOther(t *testing.T) {
	_, err := assemble(".stage parse\nmov ,\ndiv r3, r3, 2\n" + strings.Repeat("?\n", 1000))
	if lines := strings.Split(err.Error(), "\n"); len(lines) != maxErrors || !strings.HasPrefix(lines[1], "a.np5:3: ") {
		t.Errorf("got %v", err)
	}
}

func FuzzAssemble(f *testing.F) {
	f.Add(string(readSample(f, "all.np5")))
	f.Add(".stage parse\nhere: jeq clock[7:1], 0x10, here\njmp here")
	f.Fuzz(func(t *testing.T, source string) {
		if image, err := assemble(source); err == nil {
			roundTrip(t, image)
		}
	})
}

func FuzzDecode(f *testing.F) {
	stored := readSample(f, "all_v1.img")
	f.Add(stored)
	f.Add(stored[:len(stored)-1])
	f.Fuzz(func(t *testing.T, data []byte) {
		if image, err := isa.Decode(data); err == nil {
			roundTrip(t, image)
		}
	})
}
