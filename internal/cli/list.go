package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/check"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/report"
)

var errNothingFound = errors.New(check.NothingFound)

func (p Process) targets(command *cobra.Command, layers config.Layers) (int, error) {
	asJSON, _ := command.Flags().GetBool("json")
	s, err := p.open(layers)
	if err != nil {
		return exitFailure, err
	}
	listing, err := with(command.Context(), s, func(checker *check.Checker) (check.Listing, error) { return checker.Targets(command.Context()) })
	if err != nil {
		return exitFailure, err
	}
	for _, note := range listing.Notes {
		p.log(note)
	}
	if len(listing.Targets) == 0 {
		return exitFailure, errNothingFound
	}
	if asJSON {
		encoder := json.NewEncoder(p.Stdout)
		encoder.SetIndent("", "  ")
		return 0, encoder.Encode(listing.Targets)
	}
	table := tabwriter.NewWriter(p.Stdout, 0, 0, 2, ' ', 0)
	for _, target := range listing.Targets {
		_, _ = fmt.Fprintf(table, "%s\t%s: %s\n", target.Kind, report.Plain(target.Name), report.Plain(target.Why)) // Flush reports it
	}
	return 0, table.Flush()
}

func (p Process) render(command *cobra.Command, layers config.Layers) (int, error) {
	showSecrets, _ := command.Flags().GetBool("show-secrets")
	s, err := p.open(layers)
	if err != nil {
		return exitFailure, err
	}
	return with(command.Context(), s, func(checker *check.Checker) (int, error) {
		out := bufio.NewWriter(p.Stdout)
		exitCode, isEmpty := 0, true
		err := checker.Render(command.Context(), func(rendered check.Rendered) error {
			s.progress.clear()
			for _, trouble := range rendered.Troubles {
				p.log(rendered.Target + ": " + trouble)
			}
			exitCode, isEmpty = max(exitCode, rendered.ExitCode), isEmpty && len(rendered.Troubles)+len(rendered.Resources) == 0
			for _, resource := range rendered.Resources {
				object := resource.Object
				if !showSecrets {
					object = p.secrets.Object(resource)
				}
				text, err := yaml.Marshal(object)
				if err != nil {
					return err
				}
				_, _ = fmt.Fprintf(out, "---\n# Target: %s\n%s", report.Plain(p.secrets.Text(rendered.Target)), text) // Flush reports it
			}
			return nil
		})
		if err == nil && isEmpty {
			err = errNothingFound
		}
		return exitCode, errors.Join(err, out.Flush())
	})
}
