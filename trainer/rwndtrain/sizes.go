package rwndtrain

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Sizes is a distribution: points of a size in bytes and the share of flows up
// to that size, joined by straight lines.
type Sizes [][2]float64

// DecodeSizes reads a point from each line: a size, and then a share.
// Shares may also be percentages, and lines of text may come first. The name
// appears in errors.
func DecodeSizes(name string, data []byte) (sizes Sizes, err error) {
	if data, _, err = transform.Bytes(textunicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		cells := cellsOf(line)
		if len(cells) == 0 {
			continue
		} else if len(sizes) == 0 && unicode.IsLetter([]rune(cells[0])[0]) {
			if unit := otherUnit.FindStringSubmatch(line); unit != nil {
				return nil, fmt.Errorf("%s:%d: the sizes must be in bytes, not %s", name, i+1, unit[1])
			}
			continue
		}
		// A comma in a share can only be a decimal one. A size's marks could be either.
		size, errSize := strconv.ParseFloat(cells[0], 64)
		share, errShare := strconv.ParseFloat(strings.Replace(cells[len(cells)-1], ",", ".", 1), 64)
		if len(cells) != 2 || grouped.MatchString(cells[0]) || errSize != nil || errShare != nil {
			return nil, fmt.Errorf("%s:%d: expected two numbers: a size in bytes, without a thousands separator, and a cumulative share", name, i+1)
		}
		sizes = append(sizes, [2]float64{size, share})
	}
	if len(sizes) > 0 && sizes[len(sizes)-1][1] == 100 {
		for i := range sizes {
			sizes[i][1] /= 100
		}
	}
	if err := sizes.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return sizes, nil
}

var (
	grouped   = regexp.MustCompile(`^\d{1,3}\.\d{3}$`)
	otherUnit = regexp.MustCompile(`(?i)(?:^|[(\[_,;\t"]|(?:in|size) )([kmg]i?b(?:ytes)?|packets|pkts)(?:$|[^\pL/])`)
)

// cellsOf splits a line at commas only if nothing else splits it.
func cellsOf(line string) (cells []string) {
	line, _, _ = strings.Cut(line, "#")
	for _, cell := range strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;|"%`, r) }) {
		if cell = strings.Trim(cell, ","); cell != "" {
			cells = append(cells, cell)
		}
	}
	if len(cells) == 1 {
		return strings.FieldsFunc(cells[0], func(r rune) bool { return r == ',' })
	}
	return cells
}

func (s Sizes) check() error {
	var last [2]float64
	for i, point := range s {
		if !(point[0] >= last[0] && point[1] >= last[1] && point[0] <= maxFlowSize) {
			return fmt.Errorf("point %d of the sizes: sizes and shares must not fall, and sizes end at %g", i+1, maxFlowSize)
		}
		last = point
	}
	if math.Abs(last[1]-1) > 1e-6 {
		return errors.New("the sizes must end with a share of 1, as the second number of its point")
	}
	return nil
}

func (s Sizes) quantile(share float64) float64 {
	last := [2]float64{s[0][0], 0}
	for _, point := range s {
		if share < point[1] {
			return last[0] + (point[0]-last[0])*(share-last[1])/(point[1]-last[1])
		}
		last = point
	}
	return last[0]
}

func (s Sizes) mean() (bytes float64) {
	last := [2]float64{s[0][0], 0}
	for _, point := range s {
		bytes += (point[0] + last[0]) / 2 * (point[1] - last[1])
		last = point
	}
	return bytes
}
