package rules

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/validate"
)

// serverVerdict is what the API server says to the object itself: on creating it, on applying it, and on updating its earlier form.
func serverVerdict(s *Subject) Verdict {
	scope := s.Model.Scope(s.Object)
	scope.MetadataOnly = s.isUnchanged() && s.Model.NeedsMoreRenders(s.Object, scope.CRDs)
	created := s.Model.Create(s.Object, scope)
	verdict := Verdict{Outcome: outcomes[created.Outcome]}
	switch s.ClusterScoped = created.ClusterScoped; {
	case created.Outcome == validate.Skipped:
		return verdict
	case created.Err != nil:
		verdict.Failures = []string{created.Err.Error()}
	case scope.MetadataOnly:
		verdict.Outcome = Unchanged
	case slices.ContainsFunc(created.Problems, func(problem manifest.Problem) bool { return problem.Rule == finding.NoSchema }):
		verdict.Failures = missingCRDs(s)
	}
	unapplied := cannotApply(s, scope, created)
	for _, problem := range slices.Concat(created.Problems, repeatedKeys(s), badDestination(s), unapplied) {
		switch {
		case problem.Rule == finding.UnknownField && s.Apply.Unvalidated && s.Apply.Method != deploy.ServerSide:
			problem.Severity, problem.Message = finding.Warning, problem.Message+" (with Validate=false the cluster drops it)"
		case isError(problem) && mayRestOnMissingValues(s, problem):
			problem.Severity, problem.Message = finding.Warning, problem.Message+" (unless the values that the repository does not show set it)"
		case problem.Rule == finding.ServerWarning && slices.ContainsFunc(unapplied, func(other manifest.Problem) bool { return other.Path.HasPrefix(problem.Path) }),
			problem.Severity == finding.Notice && s.Deployment.IsFragment, problem.Severity != finding.Error && s.Generator != nil:
			continue
		}
		verdict.Problems = append(verdict.Problems, problem)
	}
	if verdict.Outcome == Invalid {
		verdict.Outcome = Valid // Judge decides, from the problems that are left
	}
	verdict.Problems = append(verdict.Problems, refusedUpdate(s)...)
	return verdict
}

// missingCRDs names the failed renders that may hold the CRD of an edited resource.
func missingCRDs(s *Subject) (failures []string) {
	if s.Change == nil || !s.Change.IsEdited || s.Deployment.IsFragment || editsOnlyMetadata(s) {
		return nil
	}
	for _, holder := range s.Model.CRDHolders(s.Object) {
		if problem := hidesCRDs(s.Model.Output(holder), s.Group()); problem != nil {
			failures = append(failures, fmt.Sprintf("the change to a %s was not checked, as its CRD may be in %s, which did not render: %s", s.Kind, holder.Name, problem.Message))
		}
	}
	return failures
}

// hidesCRDs returns the failure or fault for which a build may lack a CRD of a group, or nil.
func hidesCRDs(output *render.Output, group string) *manifest.Problem {
	isUnread := func(crd render.CRD) bool {
		return crd.Text != nil && manifest.Get[string](crd.Object, "spec", "group") == group
	}
	var problems []manifest.Problem
	if output.Failed {
		problems = output.Problems
	} else if slices.ContainsFunc(output.CRDs(), isUnread) {
		for _, load := range output.Batches(true) { // a syntax error in a schema shows only now
			problems = append(problems, load().Problems...)
		}
	}
	if i := slices.IndexFunc(problems, func(problem manifest.Problem) bool { return problem.Unfinished || isError(problem) }); i >= 0 {
		return &problems[i]
	}
	return nil
}

// editsOnlyMetadata reports whether a change alters nothing that a CRD could judge, nor how the
// object is deployed. Of an object's metadata, a CRD sees only its name.
func editsOnlyMetadata(s *Subject) bool {
	judged := func(o *deploy.Object) map[string]any {
		fields := maps.Clone(o.Object)
		fields["metadata"] = [3]any{o.Name, o.Destination(), manifest.Get[any](o.Object, "metadata", "generateName")}
		return fields
	}
	other := s.Change.Other
	return other != nil && other.Deployment.ID() == s.Deployment.ID() && !other.Deployment.IsFragment &&
		cluster.Apply(other).Method == s.Apply.Method && reflect.DeepEqual(judged(other), judged(s.Object))
}

// repeatedKeys reports the keys that a template printed twice. That is an
// error only if a value is lost, and the template is the repository's to fix.
func repeatedKeys(s *Subject) []manifest.Problem {
	var problems []manifest.Problem
	for _, repeat := range s.Repeated {
		problem := manifest.Problem{Severity: repeat.Severity, Rule: finding.DuplicateKey, Path: repeat.Path, AtKey: true,
			Message: fmt.Sprintf("the chart prints the key %q twice, and only the last counts", repeat.Path[len(repeat.Path)-1].Key)}
		if s.Template == "" {
			problem.Severity = finding.Warning
		}
		if s.Deployment.Recipe.Flux != nil {
			problem.Severity, problem.Message = finding.Error, fmt.Sprintf("the chart prints the key %q twice, which fails a HelmRelease", repeat.Path[len(repeat.Path)-1].Key)
		}
		problems = append(problems, problem)
	}
	return problems
}

// badDestination reports a deployment's namespace that cannot exist, for a resource that would land in it.
func badDestination(s *Subject) []manifest.Problem {
	namespace := s.Deployment.Namespace
	if s.Namespace != "" || namespace == "" || s.ClusterScoped || isFilledLater(namespace) || len(validation.IsDNS1123Label(namespace)) == 0 {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.InvalidValue, Path: manifest.Keys("metadata", "namespace"),
		Message: fmt.Sprintf("the destination %q is no namespace's name: at most 63 lower-case letters, digits and dashes", namespace)}}
}
