package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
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
	// Cluster is empty if it is not known.
	Cluster string `json:"cluster,omitempty"`
}

// Listing is the targets, and what had to be guessed to find them.
type Listing struct {
	Targets []Listed
	Notes   []string
}

// Targets lists what Check would render. It renders only what it must to find Applications.
func (c *Checker) Targets(ctx context.Context) (Listing, error) {
	snapshot := c.head.model().Snapshot
	var listed, gaps []Listed
	isListed := map[Listed]bool{}
	addGap := func(name, reason string) {
		if gap := (Listed{Name: name, Kind: string(finding.NotChecked), Why: reason}); !isListed[gap] {
			gaps, isListed[gap] = append(gaps, gap), true
		}
	}
	isEmpty := parallel.Map(snapshot.Selected, func(d *deploy.Deployment) bool {
		return d.IsLoose() && !slices.ContainsFunc(c.head.renderer.Read(d).Batches(false), func(load func() render.Batch) bool {
			batch := load()
			return len(batch.Items)+len(batch.Problems) > 0
		})
	})
	for i, d := range snapshot.Selected {
		if !isEmpty[i] {
			listed = append(listed, Listed{d.Name, d.Recipe.Tool(), d.Why, d.Cluster.String()})
		}
		for _, link := range snapshot.Links[d] {
			for _, problem := range link.Problems {
				if problem.Rule == finding.NotChecked {
					addGap(link.Object.Kind+" "+link.Object.Name, problem.Message)
				}
			}
		}
	}
	for _, gap := range snapshot.Gaps {
		addGap(gap.File, gap.Message)
	}
	listed = append(listed, gaps...)
	for i, one := range listed {
		gate := c.input.Secrets
		listed[i].Name, listed[i].Why, listed[i].Cluster = gate.Text(one.Name), gate.Text(one.Why), gate.Text(one.Cluster)
	}
	return Listing{listed, snapshot.Notes}, ctx.Err()
}

// Rendered is one target's resources, and what kept any of them from being rendered.
type Rendered struct {
	Target    string
	Resources []*manifest.Resource
	Troubles  []string
	// ExitCode is what the worst of the troubles calls for.
	ExitCode int
}

// Render hands each target to visit, in name order and unfiltered. By then the gate has learned from all of them.
func (c *Checker) Render(ctx context.Context, visit func(Rendered) error) error {
	model := c.head.model()
	deployments := slices.DeleteFunc(slices.Clone(model.Snapshot.Selected), func(d *deploy.Deployment) bool { return d.IsFragment })
	outputs := model.Outputs(deployments)
	for _, output := range outputs {
		for _, item := range output.Items() {
			c.input.Secrets.Learn(item.Resource)
		}
	}
	for i, output := range outputs {
		rendered := Rendered{Target: deployments[i].Name, Troubles: slices.Clone(output.LeftOut)}
		var problems []manifest.Problem
		if output.Failed {
			problems = slices.Clone(output.Problems)
		}
		for _, load := range output.Batches(true) {
			batch := load()
			for _, item := range batch.Items {
				rendered.Resources = append(rendered.Resources, item.Resource)
			}
			problems = append(problems, batch.Problems...)
		}
		for _, problem := range problems {
			rendered.Troubles = append(rendered.Troubles, strings.TrimPrefix(problem.File+": ", ": ")+problem.Message)
			if problem.Unfinished {
				rendered.ExitCode = 2
			} else if problem.Severity == finding.Error || problem.Rule == finding.BuildFailed {
				rendered.ExitCode = max(rendered.ExitCode, 1)
			}
		}
		if err := cmp.Or(ctx.Err(), visit(rendered)); err != nil {
			return err
		}
	}
	return nil
}

// Schemas writes the catalog, with the CRDs of the repository's files.
func (c *Checker) Schemas(ctx context.Context, options schema.ExportOptions) (schema.Drift, error) {
	return c.head.schemas.FileCatalog().Export(ctx, options)
}
