package check

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/secret"
	"github.com/kubevet/kubevet/internal/trace"
	"github.com/kubevet/kubevet/internal/validate"
)

// examination is the work on one target.
type examination struct {
	*examiner
	*outcome
	output *render.Output
	// crds gives the target's own CRDs.
	crds    []*schema.Definition
	secrets secret.Values
}

func (e *examiner) examineTarget(ctx context.Context, target *discover.Target) *outcome {
	x := &examination{examiner: e, outcome: &outcome{target: target}, output: e.output(ctx, target)}
	if target.IsBuilt() {
		x.crds = e.rendered[target]
		x.examineBuild(ctx)
	} else {
		x.crds = e.ownCRDs(target)
	}
	var issues []issue
	var drafts []draft
	var seen []sighting
	for _, batch := range parallel.Map(x.output.Batches, func(load func() render.Batch) judged { return x.judgeBatch(ctx, load()) }) {
		x.add(batch.tally)
		x.addFaults(batch.faults)
		issues, drafts, seen = append(issues, batch.issues...), append(drafts, batch.drafts...), append(seen, batch.seen...)
		x.secrets, x.failures = append(x.secrets, batch.secrets...), append(x.failures, batch.failures...)
	}
	issues = append(issues, x.duplicates(seen)...)
	x.remember(seen)
	issues = append(x.withoutRandomChanges(ctx, issues), x.linkIssues(ctx)...)
	x.report(append(drafts, x.place(issues)...))
	if target.IsFragment {
		x.soften()
	}
	if e.findComments(x.outcome); target.IsLoose() {
		e.index.Tree.Release(target.Path)
	}
	return x.outcome
}

// ownCRDs finds the CRDs in a target of plain files.
func (e *examiner) ownCRDs(target *discover.Target) []*schema.Definition {
	if isStream(target) {
		return schema.IndexFile(StdinName, e.Stdin)
	}
	var crds []*schema.Definition
	for _, name := range target.Recipe.Files {
		if bytes.Contains(e.index.Text(name), []byte(crdWord)) {
			crds = append(crds, e.crdFiles()[name]...)
		}
	}
	return crds
}

// examineBuild reports what is wrong with a kustomization or chart, as opposed to its resources.
func (x *examination) examineBuild(ctx context.Context) {
	sources := x.sourcesOf(x.target)
	x.secrets = sources.secrets
	x.addFaults(sources.faults)
	for _, broken := range x.target.Inputs.Broken {
		x.addPlaced(x.tracer.Entry(broken), finding.Error, broken.Rule, broken.Message)
	}
	for _, reason := range x.output.LeftOut {
		x.addGap(x.tracer.Start(x.target), finding.Gap{Target: x.target.Name, Reason: reason, Partial: true})
	}
	failure := x.output.Failure
	if x.isHidden = failure != nil; !x.isHidden {
		return
	}
	// kustomize refuses most repeated keys, and these are reported already.
	if failure.Cause == render.BadSource || failure.Cause == render.Broken && len(sources.faults) > 0 && strings.Contains(failure.Message, "already defined") {
		return
	}
	at, message := x.tracer.Failure(x.target, failure), x.secrets.Redact(failure.Message)
	switch failure.Cause {
	case render.OverLimit:
		x.addPlaced(at, finding.Error, finding.Limit, message)
	case render.Outside:
		x.addPlaced(at, finding.Error, finding.OutsideRepository, message)
	case render.DownloadFailed, render.Aborted, render.Unsupported:
		if failure.Cause != render.Unsupported {
			x.failures = append(x.failures, message)
		}
		x.addGap(at, finding.Gap{Target: x.target.Name, Reason: message})
		x.checkLocalFiles(ctx)
	default:
		if failure.Cause == render.NeedsValues && x.target.Deployer == nil && x.target.Recipe.Helm != nil {
			x.addPlaced(at, finding.Warning, finding.BuildFailed, message)
			x.addGap(x.tracer.Start(x.target), finding.Gap{Target: x.target.Name, Reason: "the chart needs values, and no Application in the repository gives any"})
		} else {
			x.addPlaced(at, finding.Error, finding.BuildFailed, message)
		}
	}
}

// checkLocalFiles looks for unknown fields in the resources of an overlay that cannot be rendered.
func (x *examination) checkLocalFiles(ctx context.Context) {
	var issues []issue
	for _, input := range x.target.Inputs.Files {
		if input.Role == kustomize.Manifests {
			issues = append(issues, x.unknownFields(ctx, input.Name)...)
		}
	}
	x.report(x.place(issues))
}

func (e *examiner) unknownFields(ctx context.Context, name string) []issue {
	return e.loneFiles.Get(name, func() (issues []issue) {
		for _, item := range render.Files(e.index.Tree, []string{name}).Items() {
			for _, problem := range e.validator.Create(ctx, item.Resource, validate.Scope{Partial: true}).Problems {
				if problem.Rule == finding.UnknownField {
					issues = append(issues, issue{Item: item, Problem: problem})
				}
			}
		}
		return issues
	})
}

// linkIssues reports what came of following the target's Applications.
func (x *examination) linkIssues(ctx context.Context) []issue {
	if reason := x.target.Sync().LeftOut; reason != "" && !x.isHidden {
		deployer := x.target.Deployer
		at := x.tracer.Fields(deployer.Holder, []trace.Question{{Item: deployer.Item, Path: deployer.Field, IsMinor: true}})[0]
		x.addGap(at, finding.Gap{Target: x.target.Name, Reason: reason, Partial: true})
	}
	var issues []issue
	for _, link := range x.target.Links {
		for _, problem := range link.Problems {
			if problem.Generated && !x.history.had(problem.Dir) {
				continue
			}
			found := issue{Item: link.Item, Problem: manifest.Problem{Severity: problem.Severity, Rule: problem.Rule, Path: problem.Path, Message: problem.Message}}
			if problem.Rule == finding.NotChecked {
				found.gap = &finding.Gap{Target: problem.Target, Reason: problem.Message}
			}
			issues = append(issues, found)
		}
		for _, application := range link.Generated {
			for _, problem := range x.create(ctx, render.Item{Resource: application}, validate.Scope{}).Problems {
				if problem.Severity == finding.Error {
					problem.Path = slices.Concat(manifest.Keys("spec", "template"), problem.Path)
					issues = append(issues, issue{Item: link.Item, Problem: problem})
				}
			}
		}
	}
	return issues
}

// soften turns a fragment's errors into warnings: nothing deploys it.
func (x *examination) soften() {
	for i := range x.entries {
		if x.entries[i].Severity == finding.Error && x.entries[i].Rule != finding.OutsideRepository {
			x.entries[i].Severity = finding.Warning
		}
	}
}
