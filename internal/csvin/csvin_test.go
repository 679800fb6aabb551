package csvin

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wiresum/wiresum/internal/csvout"
)

// readAll gives the columns "mean size" and "class" as one string.
func readAll(text string) (string, error) {
	r, err := New(strings.NewReader(text), "t.csv")
	if err != nil {
		return "", err
	}
	size, err := r.Column("mean size")
	if err != nil {
		return "", err
	}
	var all string
	for r.Next() {
		x, err := r.Number(size)
		if err != nil {
			return "", err
		}
		if all += fmt.Sprint(x, " "); r.Has("class") {
			class, _ := r.Column("class")
			all += r.Text(class) + " "
		}
	}
	return all, r.Err()
}

const plain = "mean size,class\n1.5,a\n1234.25,b c\n"

var forms = map[string]string{
	"plain":           plain,
	"semicolons":      "mean size;class\n1.5;a\n1234.25;b c\n",
	"decimal commas":  "mean size;class\n1,5;a\n1234,25;b c\n",
	"quoted commas":   "mean size,class\n\"1,5\",a\n\"1234,25\",b c\n",
	"thousands":       "mean size;class\n1,500;a\n1.234,25;b c\n",
	"tabs":            "x\tmean size\tclass\n\t1.5\ta\n\t1234.25\tb c\n",
	"BOM":             "\ufeff" + plain,
	"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
	"CR":              strings.ReplaceAll(plain, "\n", "\r"),
	"mixed endings":   "mean size,class\r\n1.5,a\r1234.25,b c\n",
	"header spelling": " Mean_Size , CLASS\n 1.5 , a\n1234.25, \"b c\"",
	"blank rows":      "\n,\nmean size,class\n\n1.5,a\n , \n1234.25,b c\n\n",
	"title":           "The \"lab\" flows; May, June, July\n\n" + plain,
	"padded title":    "Flows;;\n;;\nmean size;class;x\n1,5;a;\n1234,25;b c;\n",
	"Excel's hint":    "sep=;\nmean size;class\n1,5;a\n1234,25;b c\n",
	"trailing commas": "mean size,class\n1.5,a,\n1234.25,b c,\n",
	"index column":    ",mean size,class\n0,1.5,a\n1,1234.25,b c\n",
	"joined files":    "mean size,class\n1.5,a\nmean size,class\n1234.25,b c\n",
}

func TestFormsGiveTheSameTable(t *testing.T) {
	check := func(name, text string) {
		if got, err := readAll(text); err != nil || got != "1.5 a 1234.25 b c " {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	for name, text := range forms {
		check(name, text)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	check("UTF-16", utf16)
}

func TestOneColumn(t *testing.T) {
	for _, text := range []string{"mean size\n1.5\n2.5\n", "mean size\n1,5\n2,5\n", "Title\nmean size\n1,5\n2,5\n"} {
		if got, err := readAll(text); err != nil || got != "1.5 2.5 " {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for _, c := range [][2]string{
		{"", "t.csv: the file holds no table"},
		{"PK\x03\x04\x00", "not text"},
		{"1,2\n3,4\n", "t.csv:1: there is no header"},
		{"Title\nsize,class\n1,a\n", `t.csv:2: there is no column "mean size"`},
		{"Mean size,MeanSize\n1,2\n", "columns 1 and 2 are both called"},
		{"Title\n\n" + plain + "NaN,a\n", `t.csv:6: column "mean size": "NaN" is not a number`},
		{"Title\r\n\rmean size\n1\r\n2\rx\r\n", `t.csv:6: column "mean size": "x"`},
		{plain + ",a\n", `t.csv:4: column "mean size" is empty`},
		{plain + "1,5,a\n", "t.csv:4: 3 cells, where the header has 2"},
		{plain + "1\n", "t.csv:4: 1 cells"},
		{plain + "1,\"a\n2,b\n", "t.csv:4: extraneous or missing \""},
		{"mean size;class\n1,234;a\n", `t.csv:2: column "mean size": "1,234" may be 1.234 or 1234`},
		{"mean size;class\n1.000;a\n", "may be 1 or 1000"},
		{plain + "1,\"" + strings.Repeat("a", 2*maxRowBytes), "over the limit"},
	} {
		if _, err := readAll(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestThousandsAreNoFractionOfAWholeNumber(t *testing.T) {
	for _, text := range []string{"a,b\n\"5,245\",7\n", "a;b\n5,245;7\n", "a;b\n5.245;7\n", "a\tb\n5,245\t7\n"} {
		r, err := New(strings.NewReader(text), "t.csv")
		if err != nil || !r.Next() {
			t.Fatal(err)
		}
		if got, err := r.Whole(0, 9999); got != 5245 {
			t.Errorf("%q: got %d (%v)", text, got, err)
		}
	}
}

func TestTextSurvivesWritingAndReading(t *testing.T) {
	for _, class := range []string{`=1+1`, `a "b", c`, `*/`, `<script>`, `'quoted'`, `a;b`} {
		var file bytes.Buffer
		w := csvout.New(&file, "mean size", "class")
		if err := w.Int(1).Text(class).EndRow(); err != nil || w.Flush() != nil {
			t.Fatal(err)
		}
		if got, err := readAll(file.String()); err != nil || got != "1 "+class+" " {
			t.Errorf("%q came back as %q, %v", class, got, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readAll(text); err != nil && !strings.HasPrefix(err.Error(), "t.csv:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
