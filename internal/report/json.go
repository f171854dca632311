package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// writeJSON writes a document that decodes to value but is inert in a log.
func writeJSON[T any](out io.Writer, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// What is replaced can occur only inside strings, where \u escapes mean the same.
	rest := bytes.ReplaceAll(encoded.Bytes(), []byte("##"), []byte(`#\u0023`))
	safe := make([]byte, 0, len(rest))
	for {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r >= 0x7f && isUnsafe(r) })
		if i < 0 {
			_, err := out.Write(append(safe, rest...))
			return err
		}
		r, size := utf8.DecodeRune(rest[i:])
		safe = fmt.Appendf(append(safe, rest[:i]...), `\u%04x`, r)
		rest = rest[i+size:]
	}
}
