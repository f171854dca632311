package validate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

type podSecurity struct{ policy.Evaluator }

func newPodSecurity(release *version.Version) (*podSecurity, error) {
	emulated := api.MajorMinorVersion(int(release.Major()), int(release.Minor()))
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), &emulated)
	return &podSecurity{evaluator}, err
}

// PodSecurity warns of each way in which a workload's pods break the level that their namespace enforces.
func (v *Validator) PodSecurity(r *manifest.Resource, namespaceLabels map[string]string) []manifest.Problem {
	path, isWorkload := r.PodTemplate()
	if !isWorkload || namespaceLabels[api.EnforceLevelLabel] == "" {
		return nil
	}
	// As in the server, a label that cannot be read means the strictest level.
	levels, _ := api.PolicyToEvaluate(namespaceLabels, api.Policy{Enforce: api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}})
	evaluator, err := v.podSecurity()
	if err != nil || strings.ContainsAny(namespaceLabels[api.EnforceLevelLabel], "$<") {
		return nil
	}
	written, _ := valueAt(r.Object, path)
	pod := manifest.Get[map[string]any](written)
	failed := evaluator.failures(levels.Enforce, pod)
	var problems []manifest.Problem
	for _, failure := range failed {
		problems = append(problems, manifest.Problem{
			Severity: finding.Warning,
			Rule:     finding.PodSecurity,
			Path:     slices.Concat(path, offendingField(pod, failure)),
			Message:  fmt.Sprintf("the namespace enforces Pod Security %q, which refuses %s (%s)", levels.Enforce.Level, failure.ForbiddenReason, failure.ForbiddenDetail),
		})
	}
	return problems
}

func (p *podSecurity) failures(level api.LevelVersion, pod map[string]any) []policy.CheckResult {
	var template corev1.PodTemplateSpec
	if runtime.DefaultUnstructuredConverter.FromUnstructured(pod, &template) != nil {
		return nil // Create reports a pod that cannot be decoded
	}
	return slices.DeleteFunc(p.EvaluatePod(level, &template.ObjectMeta, &template.Spec), func(result policy.CheckResult) bool { return result.Allowed })
}

// offendingField finds the field that a failed check names, in the container or
// volume that it names. If the field is absent, it gives that container.
func offendingField(pod map[string]any, failure policy.CheckResult) manifest.Path {
	text := failure.ForbiddenReason + " " + failure.ForbiddenDetail
	words := strings.FieldsFunc(text, func(letter rune) bool { return !unicode.IsLetter(letter) })
	owner, holder := manifest.Keys("spec"), "ontainers"
	if strings.HasPrefix(failure.ForbiddenDetail, "volume") {
		holder = "volumes"
	}
	for path, value := range below(pod["spec"], owner) {
		if len(path) == 4 && path[3].Key == "name" && strings.HasSuffix(path[1].Key, holder) && strings.Contains(text, strconv.Quote(manifest.Get[string](value))) {
			owner = path[:3]
			break
		}
	}
	best := owner
	root, _ := valueAt(pod, owner)
	for path := range below(root, owner) {
		key := path[len(path)-1].Key
		isElsewhere := len(owner) == 1 && len(path) > 2 && path[1].Key != "securityContext"
		if len(path) > len(best) && !isElsewhere && key != "containers" && key != "volumes" && slices.Contains(words, key) {
			best = path
		}
	}
	return best
}
