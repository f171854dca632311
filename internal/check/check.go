// Package check wires the pipeline together: discover, compare, judge, trace, report.
//
// Deployments are worked on in parallel and merged in name order, so that the same input gives the same report.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubevet/kubevet/internal/change"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/diff"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/secret"
)

// NothingFound is the failure of a run that has no work.
const NothingFound = "found no manifests, kustomizations or charts"

// Input is what to check, with names made relative to the tree's root.
type Input struct {
	Tree *repo.Tree
	// Absent lists what the repository has and the checkout lacks.
	Absent []git.Absent
	// Paths may be empty when Stdin is not nil.
	Paths []string
	Stdin []byte
	// Configure gives the settings as they are in a base tree.
	Configure func(*repo.Tree) (Settings, error)
	// URLs and Branches are the names under which Applications mean this tree.
	URLs, Branches []string
	// Secrets learns from all that the run reads, in either revision, and filters what it returns.
	Secrets *secret.Gate
	// WantsDiff adds to the report of a comparison what the change does.
	WantsDiff bool
	// Warn hears of troubles that do not change the verdict, and Progress of work done. Progress may be nil.
	Warn     func(message string)
	Progress func(stage string, done, total int)
}

// Settings are the user's settings with their paths resolved.
type Settings struct {
	config.Settings
	// ConfigName is the config file as findings name it.
	ConfigName string
	// TargetDirs, SourceList and LocationList are Targets, Sources and SchemaLocations.
	TargetDirs               []string
	SourceList, LocationList []schema.Location
}

// Checker runs the pipeline on one checkout.
type Checker struct {
	input   Input
	fetcher *fetch.Client
	store   *remote.Store
	pool    *render.Pool
	head    *revision
}

// Open prepares a run, and starts the downloads that it is sure to need.
func Open(ctx context.Context, input Input, settings Settings) (*Checker, error) {
	c := &Checker{input: input}
	var err error
	if c.fetcher, err = fetch.New(settings.FetchOptions(input.Tree.Root(), input.Warn)); err != nil {
		return nil, err
	}
	for _, dir := range settings.TargetDirs {
		if _, _, err := input.Tree.Resolve(dir); err != nil {
			return nil, fmt.Errorf("target %s: %w", dir, errors.Unwrap(err))
		}
	}
	catalog, err := c.openCatalog(ctx, input.Tree, settings)
	if err != nil {
		return nil, err
	}
	c.store = remote.NewStore(c.fetcher)
	c.pool = render.NewPool(c.store, settings.RenderTimeout)
	c.head = c.newRevision(ctx, input.Tree.With(absentEdits(input.Absent)), settings, catalog)
	return c, nil
}

// Close stops the workers and removes what was unpacked.
func (c *Checker) Close() {
	c.pool.Close()
	if err := c.store.Close(); err != nil {
		c.input.Warn(err.Error())
	}
}

// Files lists the checkout's files, for comparing it with a base.
func (c *Checker) Files() []string {
	edits := c.head.index.Tree.Edits()
	return slices.DeleteFunc(slices.Clone(c.head.index.Files()), func(name string) bool { return edits[name].Absent != "" })
}

// Check checks everything asked for or, given a base, what the change from it can affect.
// An error means that there is no verdict at all.
func (c *Checker) Check(ctx context.Context, base *git.Base) (*finding.Report, error) {
	report := &finding.Report{Findings: []finding.Finding{}}
	var past *revision
	var delta *change.Change
	if base != nil {
		var err error
		if past, delta, err = c.compare(ctx, base); err != nil {
			report.Notes = append(report.Notes, "Everything was checked, as the base cannot be: "+err.Error())
		}
	}
	var before []*result
	var judging sync.WaitGroup
	absent, checked := c.input.Absent, c.head.focus(delta)
	if delta != nil {
		report.Base, report.Loosened = base.Commit, config.Loosened(past.settings.Settings, c.head.settings.Settings)
		absent, report.Summary.Unaffected = base.Uncompared, c.head.countUnaffected(delta)
		reached := past.focus(delta)
		judging.Go(func() { before = past.judge(reached, delta, nil, nil) })
	}
	after := c.head.judge(checked, delta, absent, c.input.Progress)
	judging.Wait()
	if err := errors.Join(ctx.Err(), c.head.schemas.Catalog.Wait()); err != nil {
		return nil, err
	}
	report.Notes = slices.Concat(report.Notes, c.head.model().Snapshot.Notes, c.head.unusedVersions())
	hideSecrets(c.input.Secrets, slices.Concat(before, after))
	if delta != nil {
		compareResults(delta, before, after)
		if c.input.WantsDiff {
			report.Diff = diff.Of(delta, c.input.Secrets)
		}
	}
	c.attachFixes(ctx, after, delta)
	softenUpstream(slices.Concat(before, after))
	assemble(report, before, after)
	c.input.Secrets.Report(report)
	if delta == nil && report.Summary.Targets == 0 && len(report.Findings) == 0 {
		report.Failures = append(report.Failures, NothingFound)
	}
	return report, nil
}

// Diff says what the change from a base does to the clusters. It judges nothing.
func (c *Checker) Diff(ctx context.Context, base *git.Base) (*finding.Diff, error) {
	_, delta, err := c.compare(ctx, base)
	if err != nil {
		return nil, err
	}
	d := diff.Of(delta, c.input.Secrets)
	for _, absent := range base.Uncompared {
		d.NotCompared = append(d.NotCompared, finding.Gap{Target: absent.Path, Reason: absent.Reason})
	}
	return d, ctx.Err()
}
