package rwnd

import (
	"fmt"
	"strconv"
	"strings"
)

// FormatWindow writes bytes as 4K, 1M or 1500. K is 1,024.
func FormatWindow(bytes uint32) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprint(bytes>>20, "M")
	case bytes%(1<<10) == 0:
		return fmt.Sprint(bytes>>10, "K")
	}
	return fmt.Sprint(bytes)
}

// ParseWindow reads what FormatWindow writes, also with B or iB after it.
func ParseWindow(text string) (uint32, error) {
	digits, shift := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), "I"), 0
	if rest, ok := strings.CutSuffix(digits, "K"); ok {
		digits, shift = rest, 10
	} else if rest, ok := strings.CutSuffix(digits, "M"); ok {
		digits, shift = rest, 20
	}
	n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 32)
	if err != nil || n == 0 || n<<shift > MaxWindow {
		return 0, fmt.Errorf("%q is no window; write one as 3000, 4K or 1M, up to 1024M", text)
	}
	return uint32(n << shift), nil
}
