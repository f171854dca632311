package main

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
)

func TestEveryRuleIsDocumented(t *testing.T) {
	var listed []string
	for rule := range maps.Keys(finding.Rules()) {
		listed = append(listed, string(rule))
	}
	slices.Sort(listed)
	for file, pattern := range map[string]string{
		"../../internal/finding/rules.go": `Rule = "(.+)"`,
		"../../docs/rules.md":             `(?m)^### (\S+)\n\n[^#\s]`,
	} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
		if slices.Sort(names); !slices.Equal(names, listed) {
			t.Errorf("%s has the rules\n%q\nand finding.Rules has\n%q", file, names, listed)
		}
	}
}
