// Package unpack opens compressed streams, which it tells by their content.
package unpack

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/mholt/archives"
)

// The library also guesses at formats that have no magic number, and so is not asked about all that it knows.
var formats = []archives.Compression{archives.Gz{}, archives.Zstd{}, archives.Xz{}, archives.Lz4{}, archives.Bz2{}}

const longestMagic = 6

// Reader decompresses gzip, zstd, xz, lz4 and bzip2, and passes on anything else. Closing it leaves in open.
func Reader(in *bufio.Reader) (io.ReadCloser, error) {
	magic, _ := in.Peek(longestMagic) // the next read meets the error again
	for _, format := range formats {
		if match, _ := format.Match(context.Background(), "", bytes.NewReader(magic)); match.ByStream {
			return format.OpenReader(in)
		}
	}
	return io.NopCloser(in), nil
}

// TrimExtension returns a file's name as it was before compression.
func TrimExtension(name string) string {
	for _, format := range formats {
		if at := len(name) - len(format.Extension()); at >= 0 && strings.EqualFold(name[at:], format.Extension()) {
			return name[:at]
		}
	}
	return name
}
