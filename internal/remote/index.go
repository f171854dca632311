package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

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

// readReleases parses only the lines of one chart where it can: an index of
// 30 MB takes seconds and most of a gigabyte to parse whole.
func readReleases(index []byte, name string) ([]release, error) {
	index = manifest.Text(index)
	if entries := blockOfEntries(index); entries != nil {
		var charts map[string][]release
		// An alias to another chart's lines is what can fail here.
		if err := yaml.Unmarshal(linesOfChart(entries, name), &charts); err == nil {
			return charts[name], nil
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
