package manifest

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubevet/kubevet/internal/finding"
)

// Text returns a file's content as UTF-8 without a byte order mark. It may return data itself.
func Text(data []byte) []byte {
	if len(data) == 0 || data[0] < 0xEF {
		return data
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	return text
}

// Chunk is the text between two document separators, not yet parsed.
type Chunk struct {
	Text []byte
	// Line is the number of its first line in the file.
	Line int
}

// Split cuts a file at its --- lines, as kubectl does before it parses anything.
func Split(data []byte) ([]Chunk, *Problem) {
	var chunks []Chunk
	for chunk := range Chunks(data) {
		if len(chunks) == MaxDocuments {
			return nil, &Problem{Severity: finding.Error, Rule: finding.Limit, Line: chunk.Line,
				Message: fmt.Sprintf("the file has more than %d documents; split it", MaxDocuments)}
		}
		chunks = append(chunks, chunk)
	}
	return chunks, nil
}

// Chunks is Split without the limit on documents.
func Chunks(data []byte) func(yield func(Chunk) bool) {
	return func(yield func(Chunk) bool) {
		rest, line := Text(data), 1
		for len(rest) > 0 {
			end := chunkEnd(rest)
			if !yield(Chunk{Text: rest[:end], Line: line}) {
				return
			}
			line += bytes.Count(rest[:end], []byte("\n"))
			rest = rest[end:]
		}
	}
}

func chunkEnd(text []byte) int {
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte("\n---"))
		if i < 0 {
			return len(text)
		}
		start := from + i + 1
		from = start + len("---")
		separates := from == len(text) || bytes.IndexByte([]byte(" \t\r\n"), text[from]) >= 0
		// A %YAML directive belongs to the document after the separator.
		if previous := text[bytes.LastIndexByte(text[:start-1], '\n')+1:]; separates && previous[0] != '%' {
			return start
		}
	}
}

// IsLFSPointer reports whether a file is only Git LFS's note of where its content is.
func IsLFSPointer(data []byte) bool {
	return bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/"))
}
