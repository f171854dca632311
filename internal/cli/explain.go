package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubevet/kubevet/docs"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/spelling"
)

func explainCommand() *cobra.Command {
	var names []string
	for _, rule := range slices.Sorted(maps.Keys(finding.Rules())) {
		names = append(names, string(rule))
	}
	return &cobra.Command{Use: "explain [RULE]", Short: "Explain a rule, or list them all", Args: cobra.MaximumNArgs(1), ValidArgs: names,
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(arguments) == 0 {
				for _, name := range names {
					command.Printf("%-24s %s\n", name, finding.Rules()[finding.Rule(name)])
				}
				return nil
			}
			name := strings.Trim(arguments[0], "[]") // as a report prints it
			if !slices.Contains(names, name) {
				if meant := spelling.Closest(name, names); meant != "" {
					return fmt.Errorf("there is no rule %q; did you mean %q?", name, meant)
				}
				return fmt.Errorf("there is no rule %q; kubevet explain lists them", name)
			}
			command.Printf("%s\n\n%s\n", name, ruleEntry(name))
			return nil
		}}
}

// ruleEntry returns the text under a rule's heading, with links as their words.
func ruleEntry(name string) string {
	_, entry, _ := strings.Cut(docs.Rules, "\n### "+name+"\n")
	entry, _, _ = strings.Cut(entry, "\n##")
	return regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`).ReplaceAllString(strings.TrimSpace(entry), "$1")
}
