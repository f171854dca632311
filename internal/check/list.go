package check

import (
	"context"
	"slices"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
)

// Listed is a target, or something that would be one if it could be rendered.
type Listed struct {
	Name string `json:"name"`
	// Kind is kustomize, helm, files or not-checked.
	Kind string `json:"kind"`
	Why  string `json:"why"`
}

// Listing is the targets, and what had to be guessed to find them.
type Listing struct {
	Targets []Listed
	Notes   []string
}

// Targets lists what Check would render. It renders only what it must to find Applications.
func (c *Checker) Targets(ctx context.Context) (Listing, error) {
	plan := c.head.plan(ctx, true)
	var listed, gaps []Listed
	isEmpty := parallel.Map(plan.Targets, func(target *discover.Target) bool {
		return target.IsLoose() && !slices.ContainsFunc(c.head.output(ctx, target).Batches, func(load func() render.Batch) bool {
			batch := load()
			return len(batch.Items)+len(batch.Faults) > 0
		})
	})
	for i, target := range plan.Targets {
		if !isEmpty[i] {
			listed = append(listed, Listed{target.Name, target.Kind(), target.Why})
		}
		for _, link := range target.Links {
			for _, problem := range link.Problems {
				if gap := (Listed{problem.Target, string(finding.NotChecked), problem.Message}); problem.Rule == finding.NotChecked && !slices.Contains(gaps, gap) {
					gaps = append(gaps, gap)
				}
			}
		}
	}
	for _, file := range plan.UnusedComponents {
		gaps = append(gaps, Listed{file, string(finding.NotChecked), unusedComponent})
	}
	return Listing{append(listed, gaps...), plan.Notes}, ctx.Err()
}

// Rendered is one target's resources, and what kept any of them from being rendered.
type Rendered struct {
	Target    string
	Resources []*manifest.Resource
	Troubles  []string
	// ExitCode is what the worst of the troubles calls for.
	ExitCode int
}

// Render hands each target to visit, in name order.
func (c *Checker) Render(ctx context.Context, visit func(Rendered) error) error {
	s := c.head
	targets := keep(s.plan(ctx, true).Targets, func(target *discover.Target) bool { return !target.IsFragment })
	s.renderAll(ctx, keep(targets, (*discover.Target).IsBuilt), s.output)
	for _, target := range targets {
		if err := ctx.Err(); err != nil {
			return err
		}
		output, rendered := s.output(ctx, target), Rendered{Target: target.Name}
		rendered.Troubles = slices.Clone(output.LeftOut)
		for _, load := range output.Batches {
			batch := load()
			for _, item := range batch.Items {
				rendered.Resources = append(rendered.Resources, item.Resource)
			}
			for _, fault := range batch.Faults {
				rendered.Troubles, rendered.ExitCode = append(rendered.Troubles, fault.File+": "+fault.Message), 1
			}
		}
		if failure := output.Failure; failure != nil {
			rendered.Troubles = append(rendered.Troubles, s.sourcesOf(target).secrets.Redact(failure.Message))
			if failure.Cause == render.DownloadFailed || failure.Cause == render.Aborted {
				rendered.ExitCode = 2
			} else if failure.Cause != render.Unsupported {
				rendered.ExitCode = 1
			}
		}
		if err := visit(rendered); err != nil {
			return err
		}
	}
	return nil
}

// Schemas writes the catalog, with the CRDs of the repository's files.
func (c *Checker) Schemas(ctx context.Context, options schema.ExportOptions) (schema.Drift, error) {
	s := c.head
	return s.catalog.WithRepository(func() (deployed, other []*schema.Definition) {
		return s.definitions(nil, new(surroundings))
	}).Export(ctx, options)
}
