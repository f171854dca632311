package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubevet/kubevet/internal/action"
	"github.com/kubevet/kubevet/internal/check"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/report"
)

// session is an open checkout with its settings.
type session struct {
	*checkout
	settings check.Settings
	// since is the setting, unless the pre-commit hook knows better.
	since    string
	progress *progressLine
}

func (p Process) open(layers config.Layers) (*session, error) {
	c, err := p.openCheckout(layers)
	if err != nil {
		return nil, err
	}
	s := &session{checkout: c, progress: p.newProgressLine()}
	if s.progress != nil {
		c.Progress = s.progress.show
	}
	err = s.view(nil)
	s.since = s.settings.Since
	return s, err
}

// view puts edits over the checkout, and reads the settings as they then are.
func (s *session) view(edits repo.Edits) (err error) {
	s.Tree = s.Tree.With(edits)
	s.settings, err = s.configure(s.Tree)
	return err
}

// with runs work on a checker, and cleans up before anything is printed.
func with[T any](ctx context.Context, s *session, work func(*check.Checker) (T, error)) (T, error) {
	checker, err := check.Open(ctx, s.Input, s.settings)
	if err != nil {
		var nothing T
		return nothing, err
	}
	defer s.progress.clear()
	defer checker.Close()
	return work(checker)
}

// findBase gives the base of a change, or nil if there is none to compare with.
type findBase func(files []string) (*git.Base, error)

// withBase runs work on a checker and the base of the change. That is nil if there is none, and baseErr says if it cannot be had.
func withBase[T any](ctx context.Context, s *session, find findBase, work func(checker *check.Checker, base *git.Base, baseErr error) (T, error)) (T, error) {
	return with(ctx, s, func(checker *check.Checker) (nothing T, _ error) {
		var base *git.Base
		var baseErr error
		if s.since != "" {
			find = s.baseSince(ctx)
		}
		if find != nil {
			base, baseErr = find(checker.Files())
		}
		if errors.Is(baseErr, git.ErrNoRef) && s.since != "" {
			return nothing, baseErr
		}
		if base == nil || len(base.HeadEdits) == 0 {
			return work(checker, base, baseErr)
		}
		if err := s.view(base.HeadEdits); err != nil {
			return nothing, err
		}
		return withBase(ctx, s, find, work)
	})
}

// verdict checks the change from a base. If that cannot be had, it checks everything and says so.
func (s *session) verdict(ctx context.Context, find findBase) (*finding.Report, error) {
	return withBase(ctx, s, find, func(checker *check.Checker, base *git.Base, baseErr error) (*finding.Report, error) {
		rep, err := checker.Check(ctx, base)
		if err == nil && baseErr != nil {
			rep.Notes = append(rep.Notes, "Everything was checked, and every finding counts, as the base of the change cannot be had: "+s.Secrets.Text(baseErr.Error()))
		}
		return rep, err
	})
}

func (s *session) baseSince(ctx context.Context) findBase {
	return func(files []string) (*git.Base, error) {
		if s.history == nil {
			return nil, s.noHistory
		}
		base, err := s.history.Base(ctx, s.since, s.Tree, files)
		if err != nil {
			return nil, fmt.Errorf("since: %w", err)
		}
		return base, nil
	}
}

func (p Process) check(command *cobra.Command, layers config.Layers) (int, error) {
	open := p.open
	isHook, _ := command.Flags().GetBool("pre-commit")
	wantsFixes, _ := command.Flags().GetBool("fix")
	if wantsFixes && slices.Contains(command.Flags().Args(), "-") {
		return exitFailure, errors.New("--fix edits files, so it cannot take standard input")
	}
	if isHook {
		open = func(layers config.Layers) (*session, error) {
			return p.openHook(command.Context(), layers, command.Flags().Args())
		}
	}
	s, err := open(layers)
	if err != nil {
		return exitFailure, err
	}
	s.WantsDiff = s.settings.Diff && s.settings.Format == "markdown"
	rep, err := s.verdict(command.Context(), nil)
	if err == nil && wantsFixes {
		rep, err = p.fix(rep, s.Tree.Root(), isHook, func() (*finding.Report, error) {
			again, err := open(layers)
			if err != nil {
				return nil, err
			}
			again.WantsDiff = s.WantsDiff
			return again.verdict(command.Context(), nil)
		})
	}
	if err != nil {
		return exitFailure, err
	}
	options := report.Options{Format: s.settings.Format, FailOn: s.settings.FailOn, ListsNotices: s.settings.Notices, Version: currentVersion()}
	if s.settings.Output != "" {
		if err := report.WriteFile(s.Tree.Root(), s.settings.Output, rep, options); err != nil {
			return exitFailure, err
		}
		options.Format = "text"
	}
	options.Color = p.isTerminal(p.Stdout) && p.getenv("NO_COLOR") == ""
	if options.Format != "text" {
		for _, failure := range rep.Failures {
			p.log(failure)
		}
	}
	return rep.ExitCode(s.settings.FailOn), report.Write(p.Stdout, rep, options)
}

func (p Process) action(ctx context.Context) (int, error) {
	layers, err := config.FromInputs(p.Environ)
	if err != nil {
		return exitFailure, err
	}
	typed, err := layers.Resolve("", nil)
	if err != nil {
		return exitFailure, err
	}
	run := action.Open(p.Environ, p.Stdout, p.Stderr)
	if slices.Equal(typed.Paths, []string{"."}) {
		layers = layers.WithPaths([]string{run.FindCheckout()})
	}
	s, err := p.open(layers)
	if err == nil {
		err = run.Configure(s.settings.Settings)
	}
	if err != nil {
		return exitFailure, err
	}
	s.WantsDiff = s.settings.Diff
	urls, branches := run.Repository()
	s.URLs, s.Branches = append(s.URLs, urls...), append(s.Branches, branches...)
	rep, err := s.verdict(ctx, func(files []string) (*git.Base, error) { return run.Base(ctx, s.Tree, files) })
	if err != nil {
		// An earlier run's summary must not go on saying that all is well.
		rep = &finding.Report{Findings: []finding.Finding{}, Failures: strings.Split(p.secrets.Text(err.Error()), "\n")}
	}
	run.Publish(ctx, s.Tree, rep, currentVersion())
	return rep.ExitCode(s.settings.FailOn), nil
}
