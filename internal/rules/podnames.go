package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var podNames = family{
	check:      tooLongForPods,
	dependents: func(_, _ *deploy.Object) []cluster.Query { return nil },
}

// tooLongForPods reports a StatefulSet whose pods get an invalid label. Its controller labels them with the name, a dash and
// a 32-bit hash in decimal. That has ten digits three times in four, and fewer than nine once in forty.
func tooLongForPods(s *Subject) []manifest.Problem {
	const longest = content.LabelValueMaxLength - len("-") - 10
	if !s.Is("apps", "StatefulSet") || len(s.Name) <= longest || len(s.Name) > content.DNS1123LabelMaxLength || isFilledLater(s.Name) {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.NameTooLong, Path: nameField, Message: fmt.Sprintf(
		"the name has %d characters, and a StatefulSet with over %d gets no pods: their label controller-revision-hash would be too long", len(s.Name), longest)}
	if len(s.Name) == longest+1 {
		problem = softened(problem, "one revision in four has a hash that is short enough")
	}
	return []manifest.Problem{problem}
}
