package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/secret"
	"github.com/kubevet/kubevet/internal/validate"
)

// issue is a problem with a resource, not yet traced to a line.
type issue struct {
	render.Item
	manifest.Problem
	gap *finding.Gap
	// isUpdate marks a problem with the change to the resource, rather than with the resource.
	isUpdate bool
}

// identity is what makes two resources the same object in a cluster.
type identity struct{ group, kind, namespace, name string }

// sighting is a resource that has a name. It keeps the resource only where that will be needed.
type sighting struct {
	identity
	resource *manifest.Resource
	// place is set for a resource of a plain file.
	place finding.Place
}

// judged is the verdict on a batch.
type judged struct {
	tally
	faults   []render.Fault
	issues   []issue
	drafts   []draft
	seen     []sighting
	secrets  secret.Values
	failures []string
}

func (x *examination) judgeBatch(ctx context.Context, batch render.Batch) judged {
	result := judged{faults: batch.Faults}
	for _, item := range batch.Items {
		result.secrets = append(result.secrets, secret.Of(item.Resource)...)
		if x.target.Deployer != nil && argocd.NeverApplied(item.Resource) {
			result.skipped++
		} else {
			x.judge(ctx, item, &result)
		}
	}
	if !x.target.IsBuilt() { // no render is needed to place these, and a long stream must not pile up
		result.issues, result.drafts = nil, x.place(result.issues)
	}
	return result
}

func (x *examination) judge(ctx context.Context, item render.Item, result *judged) {
	scope := x.scope(item)
	verdict := x.create(ctx, item, scope)
	if verdict.Err != nil {
		result.failures = append(result.failures, verdict.Err.Error())
	}
	if verdict.Outcome == validate.Skipped {
		result.skipped++
		return
	}
	first := len(result.issues)
	for _, problem := range slices.Concat(verdict.Problems, repeatedKeys(item), badDestination(scope, verdict), x.tooLargeToApply(item)) {
		if problem, counts := x.weigh(item, problem); counts {
			result.issues = append(result.issues, issue{Item: item, Problem: problem})
		}
	}
	id := identity{item.Group(), item.Kind, namespaceOf(x.target, item), item.Name}
	if verdict.ClusterScoped {
		id.namespace = ""
	}
	if !x.settings.Plain && !x.target.IsFragment && !x.unmet[relationNeed(x.target, item)] {
		for _, problem := range x.facts.Check(item.Resource, id.namespace, x.validator) {
			result.issues = append(result.issues, issue{Item: item, Problem: problem})
		}
	}
	if old := x.history.previous(x.target, id); old != nil && old != item.Resource && !scope.Partial && !scope.MetadataOnly && !argocd.Recreated(item.Resource, x.target.Sync().Options) {
		for _, problem := range x.validator.Update(ctx, old, item.Resource, scope) {
			result.issues = append(result.issues, issue{Item: item, Problem: problem, isUpdate: true})
		}
	}
	switch {
	case slices.ContainsFunc(result.issues[first:], func(found issue) bool { return found.Severity == finding.Error }) && !x.target.IsFragment:
		result.invalid++
	case scope.MetadataOnly:
		result.unchanged++
	case verdict.Outcome == validate.Unchecked || x.target.IsFragment:
		result.unchecked++
	default:
		result.valid++
	}
	if item.Name != "" && (x.isBase() || !x.settings.Plain && !isStream(x.target)) {
		result.seen = append(result.seen, x.sight(id, item))
	}
}

func (x *examination) sight(id identity, item render.Item) sighting {
	seen := sighting{identity: id}
	if x.isBase() || item.File == "" {
		seen.resource = item.Resource
	}
	if at := item.Locate(nameField, false); item.File != "" {
		seen.place = finding.Place{File: item.File, Line: at.Line, Column: at.Column}
	}
	return seen
}

var nameField = manifest.Keys("metadata", "name")

func (x *examination) scope(item render.Item) validate.Scope {
	sync := x.target.Sync()
	scope := validate.Scope{Literal: sync.IsLiteral, Partial: x.target.IsFragment && !x.target.IsBuilt()}
	if x.target.Deployer != nil && argocd.Unvalidated(item.Resource, sync.Options) && argocd.ServerSide(item.Resource, sync.Options) {
		scope.Partial = true
	}
	if item.Namespace == "" {
		scope.Namespace = sync.Namespace
	}
	if len(x.crds) > 0 {
		scope.CRDs = keep(x.crds, func(crd *schema.Definition) bool { return crd.Group == item.Group() })
	}
	scope.MetadataOnly = x.unmet[crdNeed(item)] && !defines(scope.CRDs, item)
	return scope
}

type verdictKey struct {
	resource                       *manifest.Resource
	namespace, crds                string
	literal, partial, metadataOnly bool
}

// create validates a resource. Renders share identical resources, and so their verdicts.
func (e *examiner) create(ctx context.Context, item render.Item, scope validate.Scope) validate.Verdict {
	if item.File != "" {
		return e.validator.Create(ctx, item.Resource, scope)
	}
	key := verdictKey{resource: item.Resource, namespace: scope.Namespace, literal: scope.Literal, partial: scope.Partial, metadataOnly: scope.MetadataOnly}
	for _, crd := range scope.CRDs {
		key.crds += fmt.Sprintf("%p", crd)
	}
	return e.verdicts.Get(key, func() validate.Verdict { return e.validator.Create(ctx, item.Resource, scope) })
}

// repeatedKeys reports the keys that a template printed twice. That is an
// error only if a value is lost, and the template is the repository's to mend.
func repeatedKeys(item render.Item) []manifest.Problem {
	var problems []manifest.Problem
	for _, fault := range item.Repeated {
		problem := manifest.Problem{Severity: finding.Error, Rule: finding.DuplicateKey, Path: fault.Path, AtKey: true,
			Message: fmt.Sprintf("the chart prints the key %q twice, and only the last counts", fault.Path[len(fault.Path)-1].Key)}
		if fault.Severity == finding.Warning || item.Template == "" {
			problem.Severity = finding.Warning
		}
		problems = append(problems, problem)
	}
	return problems
}

// duplicates warns of an object that the target holds twice.
func (x *examination) duplicates(seen []sighting) []issue {
	if len(seen) < 2 || x.settings.Plain || x.target.IsFragment || isStream(x.target) {
		return nil
	}
	var issues []issue
	isSeen := make(map[identity]bool, len(seen))
	for _, one := range seen {
		if isSeen[one.identity] {
			message := fmt.Sprintf("%s %s is in the target twice, and only the last one is applied", one.kind, one.name)
			if one.place.File != "" {
				x.addAt(one.place, finding.Warning, finding.DuplicateResource, message)
			} else {
				issues = append(issues, issue{Item: render.Item{Resource: one.resource},
					Problem: manifest.Problem{Severity: finding.Warning, Rule: finding.DuplicateResource, Path: nameField, Message: message}})
			}
		}
		isSeen[one.identity] = true
	}
	return issues
}

// remember keeps the base's resources.
func (x *examination) remember(seen []sighting) {
	if !x.isBase() || x.target.IsFragment {
		return
	}
	x.resources = make(map[identity]*manifest.Resource, len(seen))
	for _, one := range seen {
		x.resources[one.identity] = one.resource
	}
}

// withoutRandomChanges drops the update problems that two renders of the same chart have with each other.
func (x *examination) withoutRandomChanges(ctx context.Context, issues []issue) []issue {
	if !x.output.IsRandom || !slices.ContainsFunc(issues, func(found issue) bool { return found.isUpdate }) {
		return issues
	}
	again := x.rerender(ctx, x.target, x.target.Recipe, nil).Items()
	return slices.DeleteFunc(issues, func(found issue) bool {
		return found.isUpdate && slices.ContainsFunc(again, func(other render.Item) bool {
			return other.Kind == found.Kind && other.Name == found.Name &&
				slices.ContainsFunc(x.validator.Update(ctx, other.Resource, found.Resource, x.scope(found.Item)), func(problem manifest.Problem) bool {
					return slices.Equal(problem.Path, found.Path)
				})
		})
	})
}
