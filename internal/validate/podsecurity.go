package validate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/kubevet/kubevet/internal/manifest"
)

type podSecurity struct{ policy.Evaluator }

func newPodSecurity(release *version.Version) (*podSecurity, error) {
	emulated := api.MajorMinorVersion(int(release.Major()), int(release.Minor()))
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), &emulated)
	return &podSecurity{evaluator}, err
}

// PodSecurity returns the level that a namespace enforces, and each way in which a pod breaks it.
// The paths are in written, which is the pod or its template as the manifest has it.
func (v *Validator) PodSecurity(pod *corev1.Pod, written map[string]any, namespaceLabels map[string]string) (level string, problems []manifest.Problem) {
	if label := namespaceLabels[api.EnforceLevelLabel]; label == "" || strings.ContainsAny(label+namespaceLabels[api.EnforceVersionLabel], "$<") {
		return "", nil
	}
	// As in the server, a label that cannot be read means the strictest level.
	levels, _ := api.PolicyToEvaluate(namespaceLabels, api.Policy{Enforce: api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}})
	evaluator, err := v.podSecurity()
	if err != nil {
		return "", nil
	}
	for _, result := range evaluator.EvaluatePod(levels.Enforce, &pod.ObjectMeta, &pod.Spec) {
		if !result.Allowed {
			problems = append(problems, manifest.Problem{Path: offendingField(written, result), Message: fmt.Sprintf("%s (%s)", result.ForbiddenReason, result.ForbiddenDetail)})
		}
	}
	return string(levels.Enforce.Level), problems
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
