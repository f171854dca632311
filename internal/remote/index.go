package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/manifest"
)

// release is one version of a chart in a repository's index.
type release struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls"    yaml:"urls"`
}

type chartIndex struct {
	Entries map[string][]release `json:"entries" yaml:"entries"`
}

func verifyIndex(index []byte) error {
	index = manifest.Text(index)
	if blockOfEntries(index) != nil {
		return nil
	}
	if whole, err := parseIndex(index); err != nil || whole.Entries == nil {
		return errors.New("it is not a Helm repository's index")
	}
	return nil
}

// readReleases returns those of a chart, or only some if these have the very version that is wanted. It parses
// only their lines where it can: an index of 30 MB takes seconds and most of a gigabyte to parse whole.
func readReleases(index []byte, name, wanted string) ([]release, error) {
	index = manifest.Text(index)
	if entries := blockOfEntries(index); entries != nil {
		lines := linesOfChart(entries, name)
		isWanted := func(r release) bool { return r.Version == wanted && len(r.URLs) > 0 }
		// An alias to lines that were left out is what can fail here.
		var some, all map[string][]release
		if wanted != "" && yaml.Unmarshal(itemsWith(lines, wanted), &some) == nil && slices.ContainsFunc(some[name], isWanted) {
			return some[name], nil
		}
		if yaml.Unmarshal(lines, &all) == nil {
			return all[name], nil
		}
	}
	whole, err := parseIndex(index)
	return whole.Entries[name], err
}

func parseIndex(index []byte) (whole chartIndex, err error) {
	switch {
	case json.Valid(index):
		err = json.Unmarshal(index, &whole)
	case len(index) > manifest.MaxFileSize:
		err = fmt.Errorf("it is larger than %d MiB, and not laid out as Helm writes it", manifest.MaxFileSize>>20)
	default:
		err = yaml.Unmarshal(index, &whole)
	}
	return whole, err
}

// blockOfEntries returns all that follows the line "entries:", or nil if there is none.
func blockOfEntries(index []byte) []byte {
	for line := range bytes.Lines(index) {
		index = index[len(line):]
		if string(bytes.TrimRight(line, " \r\n")) == "entries:" {
			return index
		}
	}
	return nil
}

// linesOfChart cuts one key's lines out of a block by their indentation.
func linesOfChart(block []byte, name string) []byte {
	keyIndent, isWanted := -1, false
	var lines []byte
	for line := range bytes.Lines(block) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if len(bytes.TrimSpace(content)) > 0 && content[0] != '#' {
			if keyIndent < 0 {
				keyIndent = indent
			}
			if indent < keyIndent {
				break
			}
			if indent == keyIndent && content[0] != '-' {
				key, _, _ := bytes.Cut(content, []byte(":"))
				isWanted = string(bytes.Trim(key, `"' `)) == name
			}
		}
		if isWanted {
			lines = append(lines, line...)
		}
	}
	return lines
}

// itemsWith keeps, of a key with a list below it, the key and the items that hold a text.
func itemsWith(lines []byte, text string) []byte {
	key, list, _ := bytes.Cut(lines, []byte("\n"))
	indent := list[:len(list)-len(bytes.TrimLeft(list, " "))]
	dash := slices.Concat([]byte("\n"), indent, []byte("- "))
	items := bytes.Split(lines[len(key):], dash)
	items = append(items[:1], slices.DeleteFunc(items[1:], func(item []byte) bool { return !bytes.Contains(item, []byte(text)) })...)
	return slices.Concat(key, bytes.Join(items, dash))
}
