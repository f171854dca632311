package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestImportsPointOneWay holds the code to the map in CONTRIBUTING.md.
func TestImportsPointOneWay(t *testing.T) {
	guide, err := os.ReadFile("../../CONTRIBUTING.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]int{}
	for row, match := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(string(guide), -1) {
		for name := range strings.SplitSeq(match[1], ", ") {
			rows[strings.Trim(name, "`")] = row + 1
		}
	}
	top := func(path string) string {
		_, below, _ := strings.Cut(path, "internal/")
		name, _, _ := strings.Cut(below, "/")
		return name
	}
	err = filepath.WalkDir("../../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := top(filepath.ToSlash(path))
		if rows[from] == 0 {
			t.Errorf("%s is not on the map", from)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if to := top(imported); strings.Contains(imported, "/kubevet/internal/") && to != from && rows[to] >= rows[from] {
				t.Errorf("%s imports %s, which is not above it on the map", path, to)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
