package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubevet/kubevet/internal/check"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/report"
	"github.com/kubevet/kubevet/internal/schema"
)

func (p Process) schemas(options *schema.ExportOptions) func(*cobra.Command, config.Layers) (int, error) {
	return func(command *cobra.Command, layers config.Layers) (int, error) {
		if options.Out == "" {
			return exitFailure, errors.New("say where to write the catalog with --out DIR")
		}
		s, err := p.open(layers)
		if err != nil {
			return exitFailure, err
		}
		drift, err := with(command.Context(), s, func(checker *check.Checker) (schema.Drift, error) {
			return checker.Schemas(command.Context(), *options)
		})
		if err != nil {
			return exitFailure, err
		}
		var text strings.Builder
		counts := fmt.Sprintf("%d added, %d changed, %d removed", len(drift.Added), len(drift.Changed), len(drift.Removed))
		exitCode := 0
		switch {
		case !options.Check:
			fmt.Fprintf(&text, "%d schemas in %s: %s\n", drift.Written, options.Out, counts)
		case len(drift.Added)+len(drift.Changed)+len(drift.Removed) == 0:
			fmt.Fprintf(&text, "%s is up to date\n", options.Out)
		default:
			for i, names := range [][]string{drift.Added, drift.Changed, drift.Removed} {
				for _, name := range names {
					fmt.Fprintf(&text, "%-8s %s\n", []string{"added", "changed", "removed"}[i], report.Plain(name))
				}
			}
			fmt.Fprintf(&text, "%s is out of date: %s; run again without --check\n", options.Out, counts)
			exitCode = 1
		}
		_, err = fmt.Fprint(p.Stdout, text.String())
		return exitCode, err
	}
}

func addSchemaFlags(command *cobra.Command, options *schema.ExportOptions) {
	flags := command.Flags()
	flags.Func("out", "`DIR` to write the catalog to", once(&options.Out))
	flags.BoolVar(&options.Check, "check", false, "write nothing; list what differs and exit with 1 if anything does")
	flags.BoolVar(&options.Descriptions, "descriptions", false, "keep the descriptions")
	flags.BoolVar(&options.Definitions, "definitions", false, "also export the named definitions of Swagger and OpenAPI sources")
	flags.BoolVar(&options.FromCluster, "from-cluster", false, "add the CRDs of a live cluster")
	flags.Func("kubeconfig", "`FILE` for --from-cluster (default as for kubectl)", once(&options.Kubeconfig))
	flags.Func("context", "kubeconfig context `NAME` for --from-cluster", once(&options.Context))
}

// once sets a flag's value, and refuses a second one.
func once(value *string) func(string) error {
	return func(given string) error {
		if *value != "" {
			return errors.New("want one value, not several")
		}
		*value = given
		return nil
	}
}
