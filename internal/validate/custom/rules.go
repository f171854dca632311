package custom

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

func isTransition(rule apiextensionsv1.ValidationRule) bool {
	return strings.Contains(rule.Rule, cel.OldScopedVarName)
}

// rulesOf returns those of a node's own rules that pass a test.
func rulesOf(node *schema.Node, keep func(apiextensionsv1.ValidationRule) bool) apiextensionsv1.ValidationRules {
	var rules apiextensionsv1.ValidationRules
	for _, written := range manifest.Get[[]any](node.Keywords, keyRules) {
		var rule apiextensionsv1.ValidationRule
		if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Get[map[string]any](written), &rule) == nil && keep(rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func hasBranchRules(node *schema.Node) bool {
	if node.Keywords["allOf"] == nil {
		return false
	}
	text, _ := json.Marshal(node.Keywords["allOf"]) // it was read from JSON or YAML
	return strings.Contains(string(text), keyRules)
}

// createRules compiles the rules of one node that a create runs.
func createRules(node *schema.Node, isResource bool) *cel.Validator {
	rules := rulesOf(node, func(rule apiextensionsv1.ValidationRule) bool {
		return !isTransition(rule) || rule.OptionalOldSelf != nil && *rule.OptionalOldSelf
	})
	if len(rules) == 0 && !hasBranchRules(node) {
		return nil
	}
	typed := structural(node, func(*schema.Node, *structuralschema.Structural) {})
	typed.XValidations = rules
	if hasBranchRules(node) {
		props, _ := propsOf(map[string]any{"allOf": node.Keywords["allOf"]}) // the node's checks were built from it
		if branches, err := structuralschema.NewStructural(props); err == nil {
			typed.ValueValidation = branches.ValueValidation
			typed.ValueValidation.Format = node.Format
		}
	}
	return cel.NewValidator(typed, isResource, celconfig.PerCallLimit)
}

// ruleInput is a node and the digest of a value.
type ruleInput struct {
	node  *schema.Node
	value [sha256.Size]byte
}

type ruleResult struct {
	errs field.ErrorList
	cost int64
}

func (w *walk) evaluate(ctx context.Context, value any, node *schema.Node, path manifest.Path) {
	rules := w.checker.createRules.Get(node, func() *cel.Validator { return createRules(node, node.Embedded || len(path) == 0) })
	if rules == nil {
		return
	}
	run := func(budget int64) ruleResult {
		errs, left := rules.Validate(ctx, nil, nil, value, nil, budget)
		return ruleResult{errs, budget - left}
	}
	text, _ := json.Marshal(value) // it was read from JSON or YAML
	result := w.checker.evaluated.Get(ruleInput{node, sha256.Sum256(text)}, func() ruleResult { return run(celconfig.RuntimeCELCostBudget) })
	if result.cost > w.budget {
		result = run(w.budget) // for the library's own error
	}
	w.budget -= result.cost
	for _, err := range result.errs {
		if strings.HasPrefix(err.Detail, "rule compile") {
			firstLine, _, _ := strings.Cut(err.Detail, "\n")
			w.err = errors.New(firstLine)
			continue
		}
		w.failures = append(w.failures, Failure{At: slices.Clone(path), Err: err, Rule: ruleBehind(err, rules.Schema.XValidations)})
	}
}

// ruleBehind returns the text of the rule that gave an error or, failing that, of all that could have.
func ruleBehind(err *field.Error, rules apiextensionsv1.ValidationRules) string {
	all := "self"
	for _, rule := range rules {
		if message := strings.TrimSpace(rule.Message); strings.HasSuffix(err.Detail, strings.TrimSpace(rule.Rule)) || message != "" && strings.HasSuffix(err.Detail, message) {
			return rule.Rule
		}
		all += " " + rule.Rule
	}
	return all
}

// Update runs the rules that compare an object with the one it replaces. Both are as Create takes them.
func (c *Checker) Update(ctx context.Context, kind *schema.Schema, old, object map[string]any) field.ErrorList {
	rules := c.transitionRules.Get(kind.Root, func() *cel.Validator {
		return cel.NewValidator(structural(kind.Root, func(node *schema.Node, converted *structuralschema.Structural) {
			converted.XValidations = rulesOf(node, isTransition)
		}), true, celconfig.PerCallLimit)
	})
	if rules == nil {
		return nil
	}
	errs, _ := rules.Validate(ctx, nil, nil, object, old, celconfig.RuntimeCELCostBudget)
	return errs
}
