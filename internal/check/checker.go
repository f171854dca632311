// Package check is the pipeline: discover, select, render, validate, trace, compare.
//
// A Checker holds what a whole run shares. A side is one tree under
// examination: the checkout or, for a comparison, the base of the change.
// Targets are worked on in parallel and merged in name order, so that the same
// input gives the same report.
package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// StdinName is the file that findings in standard input are reported in.
const StdinName = "stdin"

// NothingFound is the failure of a run that has no work.
const NothingFound = "found no manifests, kustomizations or charts"

// Input is what to check, with names made relative to the tree's root.
type Input struct {
	Tree *repo.Tree
	// Paths may be empty when Stdin is not nil.
	Paths []string
	Stdin []byte
	// Configure gives the settings as they are in a base tree.
	Configure func(*repo.Tree) (Settings, error)
	// URLs and Branches are the names under which Applications mean this tree.
	URLs, Branches []string
	// Warn hears of troubles that do not change the verdict, and Progress of work done. Progress may be nil.
	Warn     func(message string)
	Progress func(stage string, done, total int)
}

// Checker runs the pipeline on one checkout.
type Checker struct {
	Input
	fetcher *fetch.Client
	store   *remote.Store
	pool    *render.Pool
	head    *side
	// change is set in a comparison: the files in which the base differs from the head.
	change *discover.FileSet
	// relinked says that one of these is a symbolic link.
	relinked bool
}

// Open prepares a run, and starts the downloads that it is sure to need.
func Open(ctx context.Context, input Input, settings Settings) (*Checker, error) {
	c := &Checker{Input: input}
	var err error
	if c.fetcher, err = fetch.New(settings.FetchOptions(input.Tree.Root(), input.Warn)); err != nil {
		return nil, err
	}
	for _, dir := range settings.TargetDirs {
		if _, _, err := input.Tree.Resolve(dir); err != nil {
			return nil, fmt.Errorf("target %s: %w", dir, errors.Unwrap(err))
		}
	}
	c.store = remote.NewStore(c.fetcher)
	c.pool = render.NewPool(c.store, settings.RenderTimeout)
	if c.head, err = c.newSide(ctx, input.Tree, settings); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close stops the workers and removes what was unpacked.
func (c *Checker) Close() {
	c.pool.Close()
	if err := c.store.Close(); err != nil {
		c.Warn(err.Error())
	}
}

// Files lists the checkout's files, for comparing it with a base.
func (c *Checker) Files() []string { return c.head.index.Files() }

// Check checks everything asked for or, given a base, what the change from it can affect.
// An error means that there is no verdict at all.
func (c *Checker) Check(ctx context.Context, base *git.Base) (*finding.Report, error) {
	report := &finding.Report{Findings: []finding.Finding{}}
	var past *side
	if base != nil {
		var err error
		if past, err = c.openBase(ctx, base, report); err != nil {
			report.Notes = append(report.Notes, "Everything was checked, as the base cannot be: "+err.Error())
		}
	}
	if past != nil {
		parallel.Map([]*side{c.head, past}, func(s *side) *discover.Plan { return s.plan(ctx, false) })
	}
	plan := c.head.plan(ctx, past == nil)
	targets := plan.Targets
	var wanted needs
	var history *history
	if past == nil {
		wanted = needsOf(c.head.demands(ctx, targets), nil, true)
	} else {
		effect := affected(ctx, c.head, past)
		targets = effect.now
		report.Base, report.Summary.Unaffected = base.Commit, countUnaffected(c.head, plan.Targets, targets)
		wanted = needsOf(c.head.demands(ctx, targets), past.demands(ctx, effect.before), effect.changesOffers)
		history = newHistory(past, past.examine(ctx, effect.before, wanted, nil), targets)
	}
	outcomes := c.head.examine(ctx, targets, wanted, history)
	if err := errors.Join(ctx.Err(), c.head.catalog.Wait()); err != nil {
		return nil, err
	}
	report.Notes = append(report.Notes, plan.Notes...)
	assemble(report, outcomes, history)
	if past == nil && report.Summary.Targets == 0 && len(report.Findings) == 0 {
		report.Failures = append(report.Failures, NothingFound)
	}
	return report, nil
}

func (c *Checker) openBase(ctx context.Context, base *git.Base, report *finding.Report) (*side, error) {
	tree := c.Tree.With(base.Edits)
	settings, err := c.Configure(tree)
	if err != nil {
		return nil, err
	}
	report.Loosened = config.Loosened(settings.Settings, c.head.settings.Settings)
	return c.newBaseSide(ctx, tree, settings)
}

// countUnaffected leaves out loose files that hold no manifest, as the count of checked targets does.
func countUnaffected(s *side, all, picked []*discover.Target) int {
	isPicked := setOf(picked)
	manifests := s.index.Mentioning("apiVersion")
	count := 0
	for _, target := range all {
		if !isPicked[target] && (!target.IsLoose() || manifests.Has(target.Path)) {
			count++
		}
	}
	return count
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func keep[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// unlisted reports the folders under the paths that could not be read.
func (s *side) unlisted() []*fs.PathError {
	return keep(s.index.Unlisted(), func(err *fs.PathError) bool {
		return slices.ContainsFunc(s.Paths, func(named string) bool { return repo.Under(err.Path, named) })
	})
}
