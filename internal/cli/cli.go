// Package cli is the command line: it reads settings, runs the pipeline and prints the outcome.
package cli

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/report"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/secret"
)

// version is set by the linker in a release.
var version string

const exitFailure = 2

// Process is what a run takes from the operating system.
type Process struct {
	Args, Environ  []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// secrets is the gate that all output passes.
	secrets *secret.Gate
	// gitIndex, if set, is the file that stands for git's index.
	gitIndex string
}

// Run runs one command and returns its exit code.
func Run(ctx context.Context, process Process) int {
	process.secrets = new(secret.Gate)
	exitCode := 0
	root := &cobra.Command{
		Use:   "kubevet",
		Short: "Check that a cluster will accept what a GitOps repository deploys",
		Long: `kubevet renders what a GitOps repository deploys, judges it with the API server's own code,
and names the line behind each fault.

It exits with 0 when clean, 1 on findings, and 2 when it could not do all the work.`,
		Version:      currentVersion(),
		SilenceUsage: true, SilenceErrors: true,
	}
	// add declares a command that takes its settings from the shared table.
	add := func(command *cobra.Command, run func(*cobra.Command, config.Layers) (int, error)) *cobra.Command {
		config.AddFlags(command.Flags(), command.Name())
		for name, words := range config.Choices() {
			// It fails only for a flag that this command does not have.
			_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
		command.RunE = func(command *cobra.Command, _ []string) error {
			layers, err := config.FromFlags(command.Flags(), process.Environ)
			if err == nil {
				exitCode, err = run(command, layers)
			}
			return err
		}
		root.AddCommand(command)
		return command
	}
	checkFlags := add(&cobra.Command{Use: "check [PATH...]", Short: "Discover, render, validate and report",
		Long:    "Check what the repository deploys. PATH is a file, a folder (default .) or - for standard input.",
		Example: "  kubevet check\n  kubevet check --since origin/main\n  helm template chart | kubevet check -",
	}, process.check).Flags()
	checkFlags.Bool("pre-commit", false, "run as a pre-commit hook: judge what is staged")
	checkFlags.Bool("fix", false, "apply every fix to the working tree, then report what remains")
	add(&cobra.Command{Use: "diff --since REF [PATH...]", Short: "Show what a change does to each cluster"}, process.diff)
	add(&cobra.Command{Use: "targets [PATH...]", Short: "List what would be rendered, and why"}, process.targets).
		Flags().Bool("json", false, "print JSON")
	add(&cobra.Command{Use: "render [PATH...]", Short: "Print the rendered resources"}, process.render).
		Flags().Bool("show-secrets", false, "print the values of Secrets")
	export := new(schema.ExportOptions)
	addSchemaFlags(add(&cobra.Command{Use: "schemas --out DIR", Short: "Write the schema catalog", Args: cobra.NoArgs}, process.schemas(export)), export)
	root.AddCommand(
		&cobra.Command{Use: "action", Short: "Run as a GitHub or Gitea Action, from INPUT_* variables", Args: cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) (err error) {
				exitCode, err = process.action(command.Context())
				return err
			}},
		explainCommand(),
		&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			Run: func(command *cobra.Command, _ []string) { command.Println("kubevet version", currentVersion()) }},
		&cobra.Command{Use: render.WorkerCommand, Hidden: true,
			RunE: func(*cobra.Command, []string) error { return render.Work(process.Stdin, process.Stdout) }},
	)
	root.SetArgs(append([]string{}, process.Args...))
	root.SetOut(process.Stdout)
	root.SetErr(process.Stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		if ctx.Err() != nil {
			process.log("interrupted")
		} else {
			process.log(err.Error())
		}
		return exitFailure
	}
	return exitCode
}

// log writes to standard error. The text may come from the repository.
func (p Process) log(message string) {
	for line := range strings.Lines(p.secrets.Text(message)) {
		if line = strings.TrimSpace(line); line != "" {
			_, _ = fmt.Fprintln(p.Stderr, "kubevet:", report.Plain(line)) // there is nowhere left to complain
		}
	}
}

func (p Process) getenv(name string) string {
	for _, pair := range p.Environ {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
