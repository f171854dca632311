package argocd

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkSelector refuses what Kubernetes does.
func checkSelector(selector metav1.LabelSelector) error {
	problems := metav1validation.ValidateLabelSelector(&selector, metav1validation.LabelSelectorValidationOptions{}, nil)
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("the selector is not valid: %w", slices.MinFunc(problems, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) }))
}

// checkRowSelector checks the selector beside a generator, in which values may be any text.
func checkRowSelector(written fields) error {
	if len(written) == 0 {
		return nil
	}
	selector := typed[metav1.LabelSelector](written)
	for key := range selector.MatchLabels {
		selector.MatchLabels[key] = ""
	}
	for _, requirement := range selector.MatchExpressions {
		clear(requirement.Values)
	}
	return checkSelector(selector)
}

// selects applies a label selector. Argo CD allows any text in values, so
// Kubernetes' own selectors would not do. What is not known is taken to match.
func selects(selector, labels fields, open bool) bool {
	requirements := slices.Clone(listAt(selector, "matchExpressions"))
	for key, value := range fieldsAt(selector, "matchLabels") {
		requirements = append(requirements, fields{"key": key, "operator": "In", "values": []any{value}})
	}
	return !slices.ContainsFunc(requirements, func(requirement any) bool {
		value, isSet := labels[textAt(requirement, "key")]
		if open && !isSet || hasUnknown(value) || hasUnknown(requirement) {
			return false
		}
		isListed := isSet && slices.Contains(textsAt(requirement, "values"), textAt(value))
		holds := map[string]bool{"In": isListed, "NotIn": !isListed, "Exists": isSet, "DoesNotExist": !isSet}
		return !holds[textAt(requirement, "operator")]
	})
}
