// Package custom runs the API server's validators on a custom resource: the
// schema's keywords, list keys, embedded resources and CEL rules.
//
// The server compiles a whole CRD before it takes any resource, which for a
// large one costs more than checking a repository. Here each validator is built
// for one node of the schema, when a value first reaches that node. That also
// gives each failure an exact path.
package custom

import (
	"context"
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/schema"
)

// Failure is one refusal.
type Failure struct {
	// At is the value that was judged. Err.Field goes on from there.
	At  manifest.Path
	Err *field.Error
	// Rule is the text of the CEL rule that failed, if one did.
	Rule string
}

// Checker holds the validators built so far. Its zero value is ready, and safe for concurrent use.
type Checker struct {
	checks parallel.Memo[*schema.Node, *checks]
	// createRules holds the CEL rules of one node, and transitionRules those of a whole kind.
	createRules, transitionRules parallel.Memo[*schema.Node, *cel.Validator]
	// evaluated spares running rules again on a value that many resources repeat,
	// which would add 24% to a check of 50,000 real manifests.
	evaluated parallel.Memo[ruleInput, ruleResult]
}

// Create judges an object that has the right types, no unknown fields, no stray nulls and its defaults.
// The error says that the schema is at fault.
func (c *Checker) Create(ctx context.Context, kind *schema.Schema, object map[string]any) ([]Failure, error) {
	w := walk{checker: c, budget: celconfig.RuntimeCELCostBudget}
	w.visit(ctx, object, kind.Root, make(manifest.Path, 0, manifest.UsualDepth))
	if kind.ReplicasPath != "" {
		keys := strings.Split(strings.TrimPrefix(kind.ReplicasPath, "."), ".")
		if replicas := manifest.Get[int64](object, keys...); replicas < 0 || replicas > math.MaxInt32 {
			w.fail(manifest.Keys(keys...), field.Invalid(nil, replicas, "must be between 0 and 2147483647"))
		}
	}
	return w.failures, w.err
}

type walk struct {
	checker  *Checker
	budget   int64
	failures []Failure
	err      error
}

func (w *walk) fail(path manifest.Path, errs ...*field.Error) {
	for _, err := range errs {
		w.failures = append(w.failures, Failure{At: slices.Clone(path), Err: err})
	}
}

func (w *walk) visit(ctx context.Context, value any, node *schema.Node, path manifest.Path) {
	if node == nil {
		return
	}
	checks, before := w.checker.checksOf(node), len(w.failures)
	if checks.err != nil {
		w.err = checks.err
		return
	}
	if checks.keywords != nil {
		w.fail(path, checks.judge(value)...)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range checks.required {
			if _, isSet := value[name]; !isSet {
				w.fail(path.Key(name), field.Required(nil, ""))
			}
		}
		if node.Embedded && len(path) > 0 {
			w.fail(path, objectmeta.Validate(ctx, nil, value, checks.shallow, true)...)
		}
		for key, child := range value {
			step := manifest.Step{Key: key}
			w.visit(ctx, child, node.Child(step), append(path, step))
		}
	case []any:
		if checks.keyed != nil && len(value) > 1 {
			for _, err := range listtype.ValidateListSetsAndMaps(nil, checks.keyed, map[string]any{keyedName: value}) {
				err.Field = strings.TrimPrefix(err.Field, keyedName)
				w.fail(path, err)
			}
		}
		for i, item := range value {
			w.visit(ctx, item, node.Items(), append(path, manifest.Step{Index: i, IsIndex: true}))
		}
	}
	if checks.hasRules && value != nil && w.budget >= 0 && !slices.ContainsFunc(w.failures[before:], blocksRules) {
		w.evaluate(ctx, value, node, path)
	}
}

// blocksRules reports whether a failure breaks what rules above it may take for granted.
func blocksRules(failure Failure) bool {
	switch failure.Err.Type {
	case field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid:
		return failure.Rule == ""
	default:
		return false
	}
}
