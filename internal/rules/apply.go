package rules

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate"
)

// cannotApply reports what the server would take in a create, but not by the method that deploys it.
func cannotApply(s *Subject, scope validate.Scope, created validate.Verdict) []manifest.Problem {
	problems := slices.Concat(onlyGeneratedName(s), forcedServerSide(s), tooLargeToApply(s))
	if created.Outcome != validate.Valid || s.Apply.Method != deploy.ServerSide && s.Apply.Diff != deploy.ServerSide {
		return problems
	}
	for _, problem := range s.Model.ServerSideApply(s.Object, scope) {
		if s.Apply.Method != deploy.ServerSide {
			problem.Message += "; Argo CD compares in that way even what it applies otherwise"
		}
		problem.Related = s.methodOption(deploy.ServerSide)
		problems = append(problems, problem)
	}
	return problems
}

// methodOption refers to the sync option that selects a method, if one does.
func (s *Subject) methodOption(method deploy.Method) []manifest.Reference {
	option := map[deploy.Method]string{deploy.ServerSide: "ServerSideApply=true", deploy.Replace: "Replace=true"}[method]
	if option == "" || s.Deployment.Origin.Tool != deploy.ArgoCD {
		return nil
	}
	holder, path := argocd.OptionField(s.Object, option)
	return []manifest.Reference{holder.Field(path, "the sync option "+option)}
}

// onlyGeneratedName reports an object that an apply cannot address. A hook is given a name first, and a replace creates what is absent.
func onlyGeneratedName(s *Subject) []manifest.Problem {
	path := manifest.Keys("metadata", "generateName")
	isApplied := s.Apply.Method == deploy.ClientSide || s.Apply.Method == deploy.ServerSide
	if s.Name != "" || !isApplied || s.Apply.IsHook || manifest.Get[string](s.Resource.Object, "metadata", "generateName") == "" {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.CannotApply, Path: path, AtKey: true,
		Message: "an apply needs a name, and only a hook may have generateName instead"}}
}

// forcedServerSide reports two sync options that kubectl refuses together.
func forcedServerSide(s *Subject) []manifest.Problem {
	const force = "Force=true"
	if s.Apply.Method != deploy.ServerSide || s.Deployment.Origin.Tool != deploy.ArgoCD || !argocd.HasOption(s.Resource, force) {
		return nil
	}
	_, path := argocd.OptionField(s.Object, force)
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.CannotApply, Path: path, Related: s.methodOption(deploy.ServerSide),
		Message: "Force=true cannot be used with a server-side apply; add Replace=true or ServerSideApply=false to the resource"}}
}

// tooLargeToApply reports a resource whose copy would not fit into its own annotations.
func tooLargeToApply(s *Subject) []manifest.Problem {
	// Below a third of the limit there is room for the annotations themselves, and for what Argo CD adds.
	if s.Apply.Method != deploy.ClientSide || mostJSONBytes(s.Resource.Object) < apivalidation.TotalAnnotationSizeLimitB/3 {
		return nil
	}
	sent := argocd.AsSent(s.Object, s.ClusterScoped)
	annotations := manifest.Get[map[string]any](sent, "metadata", "annotations")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	text, _ := json.Marshal(sent) // it came from JSON or YAML
	size := len(corev1.LastAppliedConfigAnnotation) + len(text) + len("\n")
	for key, value := range annotations {
		size += len(key) + len(manifest.Get[string](value))
	}
	if size <= apivalidation.TotalAnnotationSizeLimitB {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Error, Rule: finding.TooLargeToApply, Path: nameField, Message: fmt.Sprintf(
		"it has %d KiB as JSON, and a client-side apply is refused above %d KiB; add the sync option ServerSideApply=true", (size+1023)>>10, apivalidation.TotalAnnotationSizeLimitB>>10)}}
}

// mostJSONBytes bounds the length of a value's JSON without writing it. An escaped byte takes six.
func mostJSONBytes(value any) int {
	size := 32 // a number, or the punctuation
	switch value := value.(type) {
	case string:
		size += 6 * len(value)
	case []any:
		for _, item := range value {
			size += mostJSONBytes(item)
		}
	case map[string]any:
		for key, child := range value {
			size += 6*len(key) + mostJSONBytes(child)
		}
	}
	return size
}
