package admission

import (
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
)

// criteria are the resources that a policy, a binding or a webhook applies to, with the selectors parsed once.
type criteria struct {
	resources           v1.MatchResources
	namespaces, objects labels.Selector
}

func newCriteria(resources *v1.MatchResources) *criteria {
	c := new(criteria)
	if resources != nil {
		c.resources = *resources
	}
	parse := func(selector *metav1.LabelSelector) labels.Selector {
		if parsed, err := metav1.LabelSelectorAsSelector(selector); selector != nil && err == nil {
			return parsed
		}
		return labels.Everything()
	}
	c.namespaces, c.objects = parse(c.resources.NamespaceSelector), parse(c.resources.ObjectSelector)
	return c
}

func (c *criteria) GetParsedNamespaceSelector() (labels.Selector, error) { return c.namespaces, nil }
func (c *criteria) GetParsedObjectSelector() (labels.Selector, error)    { return c.objects, nil }
func (c *criteria) GetMatchResources() v1.MatchResources                 { return c.resources }

// names reports whether the criteria apply to a resource in any version, operation or scope.
func (c *criteria) names(resource schema.GroupResource) bool {
	asked := admission.NewAttributesRecord(nil, nil, schema.GroupVersionKind{}, "", "", resource.WithVersion(""), "", admission.Create, nil, false, nil)
	return len(c.resources.ResourceRules) == 0 || slices.ContainsFunc(c.resources.ResourceRules, func(rule v1.NamedRuleWithOperations) bool {
		rule.APIVersions, rule.Operations, rule.Scope = []string{"*"}, []v1.OperationType{v1.OperationAll}, nil
		return (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: asked}).Matches()
	})
}

// match is how far criteria apply to a request. A later one is surer.
type match uint8

const (
	noMatch match = iota
	// onUnknownLabels is a match if the namespace, which the repository does not define, has the right labels.
	onUnknownLabels
	// inOtherVersion is a match once the server has converted the object.
	inOtherVersion
	fullMatch
)

func (c *criteria) match(r *request, namespace Namespace) match {
	asked, best := *c, fullMatch
	if metadataOf(r.object).GetNamespace() != "" && !namespace.IsDefined {
		requirements, _ := c.namespaces.Requirements()
		asked.namespaces = labels.NewSelector()
		for _, one := range requirements {
			if namespace.Stored.Labels[one.Key()] != "" {
				asked.namespaces = asked.namespaces.Add(one)
			} else {
				best = onUnknownLabels
			}
		}
	}
	interfaces := &admission.RuntimeObjectInterfaces{EquivalentResourceMapper: versions{c, r}}
	matches, resource, _, err := matching.NewMatcher(onlyNamespace{namespace.Stored}, nil).Matches(r.attributes(r.object), interfaces, &asked)
	switch {
	case !matches || err != nil:
		return noMatch
	case resource != r.resource():
		return min(best, inOtherVersion)
	}
	return best
}

// onlyNamespace lists the namespace of the one request that it serves.
type onlyNamespace struct{ namespace *corev1.Namespace }

func (n onlyNamespace) Get(string) (*corev1.Namespace, error) { return n.namespace, nil }
func (n onlyNamespace) List(labels.Selector) ([]*corev1.Namespace, error) {
	return []*corev1.Namespace{n.namespace}, nil
}

// versions takes every version that the criteria name for one that the server has.
type versions struct {
	*criteria
	request *request
}

func (v versions) EquivalentResourcesFor(resource schema.GroupVersionResource, _ string) (all []schema.GroupVersionResource) {
	for _, rule := range slices.Concat(v.resources.ResourceRules, v.resources.ExcludeResourceRules) {
		if slices.Contains(rule.APIGroups, resource.Group) {
			for _, version := range rule.APIVersions {
				all = append(all, resource.GroupResource().WithVersion(version))
			}
		}
	}
	return all
}

func (v versions) KindFor(resource schema.GroupVersionResource, _ string) schema.GroupVersionKind {
	return resource.GroupVersion().WithKind(v.request.kind().Kind)
}
