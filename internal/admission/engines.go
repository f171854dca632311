package admission

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Engine is a policy or a webhook that kubevet does not run.
type Engine struct {
	*deploy.Object
	// Family says what sort it is, in the plural.
	Family string
	// Enforces says that it can refuse an object.
	Enforces bool
	// It mutates what one of the criteria matches, or one of the kinds.
	criteria []*criteria
	kinds    []string
}

// EngineGroups returns the API groups, besides Group, that hold engines.
func EngineGroups() []string {
	return []string{"kyverno.io", "policies.kyverno.io", "constraints.gatekeeper.sh", "mutations.gatekeeper.sh"}
}

// EngineOf returns nil unless an object is a policy or a webhook that can refuse or mutate.
func EngineOf(o *deploy.Object) *Engine {
	e, spec := &Engine{Object: o}, o.Object["spec"]
	mutates := func(fields any, rulesKey string) {
		var resources v1.MatchResources
		selectors := map[string]any{"resourceRules": manifest.Get[any](fields, rulesKey),
			"namespaceSelector": manifest.Get[any](fields, "namespaceSelector"), "objectSelector": manifest.Get[any](fields, "objectSelector")}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(selectors, &resources) == nil && len(resources.ResourceRules) > 0 {
			e.criteria = append(e.criteria, newCriteria(&resources))
		}
	}
	switch group := o.Group(); {
	case o.Is(Group, "MutatingWebhookConfiguration"):
		e.Family = "mutating webhooks"
		for _, webhook := range manifest.Get[[]any](o.Object, "webhooks") {
			mutates(webhook, "rules")
		}
	case o.Is(Group, "MutatingAdmissionPolicy"):
		e.Family = "mutating admission policies"
		mutates(manifest.Get[any](spec, "matchConstraints"), "resourceRules")
	case group == "policies.kyverno.io":
		e.Family, e.Enforces = "Kyverno policies", strings.HasSuffix(o.Kind, "ValidatingPolicy") &&
			slices.Contains(manifest.Get[[]any](spec, "validationActions"), "Deny")
		if strings.HasSuffix(o.Kind, "MutatingPolicy") {
			mutates(manifest.Get[any](spec, "matchConstraints"), "resourceRules")
		}
	case group == "kyverno.io":
		e.Family = "Kyverno policies"
		for _, rule := range manifest.Get[[]any](spec, "rules") {
			action := cmp.Or(manifest.Get[string](rule, "validate", "failureAction"), manifest.Get[string](spec, "validationFailureAction"))
			e.Enforces = e.Enforces || strings.EqualFold(action, "Enforce") && cmp.Or(manifest.Get[any](rule, "validate"), manifest.Get[any](rule, "verifyImages")) != nil
			if manifest.Get[any](rule, "mutate") != nil {
				e.kinds = append(e.kinds, kindsIn(manifest.Get[any](rule, "match"))...)
			}
		}
	case group == "constraints.gatekeeper.sh":
		e.Family, e.Enforces = "Gatekeeper policies", !slices.Contains([]string{"dryrun", "warn"}, manifest.Get[string](spec, "enforcementAction"))
	case group == "mutations.gatekeeper.sh":
		if e.Family, e.kinds = "Gatekeeper policies", kindsIn(spec); e.kinds == nil {
			e.kinds = []string{"*"}
		}
	}
	if !e.Enforces && !e.Mutates() {
		return nil
	}
	return e
}

// Mutates reports whether there is an engine, and it alters objects.
func (e *Engine) Mutates() bool { return e != nil && len(e.criteria)+len(e.kinds) > 0 }

// kindsIn gathers the lists named kinds, at any depth, without the groups and versions of their items.
func kindsIn(value any) (kinds []string) {
	for _, item := range manifest.Get[[]any](value, "kinds") {
		if kind, isText := item.(string); isText {
			kinds = append(kinds, kind[strings.LastIndexByte(kind, '/')+1:])
		}
	}
	for _, item := range manifest.Get[[]any](value) {
		kinds = append(kinds, kindsIn(item)...)
	}
	for _, field := range manifest.Get[map[string]any](value) {
		kinds = append(kinds, kindsIn(field)...)
	}
	return kinds
}

// Mutator returns an engine that may alter the subject, or what is made of it with the given kind, or nil.
func (c *Chain) Mutator(ctx context.Context, engines []*Engine, s *Subject, kind string) *Engine {
	if len(engines) == 0 {
		return nil
	}
	for i, r := range c.requests(ctx, s) {
		for _, e := range engines {
			matches := func(one *criteria) bool { return one.match(r, c.Namespace) != noMatch }
			if (i == 0 || r.kind().Kind == kind) &&
				(slices.Contains(e.kinds, "*") || slices.Contains(e.kinds, r.kind().Kind) || slices.ContainsFunc(e.criteria, matches)) {
				return e
			}
		}
	}
	return nil
}
