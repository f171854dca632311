package manifest

import "bytes"

const schemaKey = "openAPIV3Schema:"

// CutSchemas replaces each block under the key openAPIV3Schema, which is nearly all of a CRD's YAML.
// standIn gets the key with its block, and returns the line that takes their place. wasCut is false if there is none.
func CutSchemas(text []byte, standIn func(entry []byte) string) (outline []byte, wasCut bool) {
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte(schemaKey))
		if i < 0 {
			break
		}
		key := from + i
		line := bytes.LastIndexByte(text[:key], '\n') + 1
		if from = lineEnd(text, key); string(bytes.TrimSpace(text[line:from])) == schemaKey {
			end := blockEnd(text, from, key-line)
			outline = append(append(outline, text[:key]...), standIn(text[key:end])...)
			text, from, wasCut = text[end:], 0, true
		}
	}
	if !wasCut {
		return text, false
	}
	return append(outline, text...), true
}

// Outline gives the CRDs in a text empty schemas.
func Outline(text []byte) (outline []byte, wasCut bool) {
	return CutSchemas(text, func([]byte) string { return schemaKey + " {type: object}\n" })
}

func lineEnd(text []byte, from int) int {
	if i := bytes.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i + 1
	}
	return len(text)
}

// blockEnd passes the lines that are indented further than their key, and blank lines and comments.
func blockEnd(text []byte, from, keyIndent int) int {
	inside := bytes.Repeat([]byte(" "), keyIndent+1)
	for line := range bytes.Lines(text[from:]) {
		if !bytes.HasPrefix(line, inside) {
			if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' {
				break
			}
		}
		from += len(line)
	}
	return from
}
