package cli

import (
	"bytes"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubevet/kubevet/internal/check"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/report"
)

func (p Process) diff(command *cobra.Command, layers config.Layers) (int, error) {
	s, err := p.open(layers)
	if err != nil {
		return exitFailure, err
	}
	if s.since == "" {
		return exitFailure, errors.New("say what to compare with, as in --since origin/main")
	}
	ctx := command.Context()
	d, err := withBase(ctx, s, nil, func(checker *check.Checker, base *git.Base, baseErr error) (*finding.Diff, error) {
		if baseErr != nil {
			return nil, baseErr
		}
		return checker.Diff(ctx, base)
	})
	if err != nil {
		return exitFailure, err
	}
	options := report.Options{Format: s.settings.Format}
	if s.settings.FromFile("format") { // that is the format of reports
		options.Format = "text"
	}
	if s.settings.Output != "" {
		var content bytes.Buffer
		if err := report.WriteDiff(&content, d, options); err != nil {
			return exitFailure, err
		}
		if err := report.ReplaceFile(s.Tree.Root(), s.settings.Output, content.Bytes()); err != nil {
			return exitFailure, err
		}
		options.Format = "text"
	}
	options.Color = p.isTerminal(p.Stdout) && p.getenv("NO_COLOR") == ""
	if len(d.Failures) > 0 {
		return exitFailure, report.WriteDiff(p.Stdout, d, options)
	}
	return 0, report.WriteDiff(p.Stdout, d, options)
}
