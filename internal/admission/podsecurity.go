package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// LevelLabel is the label by which a namespace enforces a Pod Security level.
const LevelLabel = "pod-security.kubernetes.io/enforce"

func (c *Chain) podSecurity(r *request) []Refusal {
	pod, isPod := r.object.(*corev1.Pod)
	if !isPod {
		return nil
	}
	template, _ := r.root.Follow(r.subject.Resource.Object)
	level, problems := c.Validator.PodSecurity(pod, manifest.Get[map[string]any](template), c.Namespace.Stored.Labels)
	if len(problems) == 0 {
		return nil
	}
	refusal := Refusal{Rule: finding.PodSecurity, Key: LevelLabel, By: c.Namespace.Level}
	var reasons []string
	for _, problem := range problems {
		reasons, refusal.Fields = append(reasons, problem.Message), append(refusal.Fields, slices.Concat(r.root, problem.Path))
	}
	// A forbidden value says more than the container that lacks a field.
	slices.SortStableFunc(refusal.Fields, func(a, b manifest.Path) int { return len(b) - len(a) })
	refusal.Message = fmt.Sprintf("the namespace enforces Pod Security %q, which refuses %s", level, strings.Join(reasons, "; "))
	return []Refusal{refusal}
}
