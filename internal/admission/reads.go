package admission

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/kubevet/kubevet/internal/manifest"
)

// read is an input of an expression: a variable such as "object", and then keys.
type read []string

const (
	// anyItem is the step to each item of a list or a map, and inList the step back, to a list that the expression builds.
	anyItem = "*"
	inList  = "[]"
)

// is reports whether the read is a field, written with dots, or lies below it.
func (r read) is(field string) bool { return strings.HasPrefix(strings.Join(r, ".")+".", field+".") }

func (r read) isOfSender() bool {
	return r[0] == "authorizer" || r[0] == "request" && (len(r) == 1 || r[1] == "userInfo" || r[1] == "options" || r[1] == anyItem)
}

// fixedPath is the read up to its first list.
func (r read) fixedPath() manifest.Path {
	if i := slices.Index(r, anyItem); i >= 0 {
		r = r[:i]
	}
	return manifest.Keys(r[1:]...)
}

// paths returns every field of an object that the read stands for, starting at root.
func (r read) paths(object map[string]any, root manifest.Path) []manifest.Path {
	paths := []manifest.Path{root}
	for _, step := range r[1:] {
		var next []manifest.Path
		for _, path := range paths {
			value, _ := path.Follow(object)
			if step != anyItem {
				next = append(next, path.Key(step))
			} else if items, isList := value.([]any); isList {
				for i := range items {
					next = append(next, path.Index(i))
				}
			} else {
				for key := range manifest.Get[map[string]any](value) {
					next = append(next, path.Key(key))
				}
			}
		}
		paths = next
	}
	return paths
}

// parser has the server's macros, and can print them again.
var parser = sync.OnceValue(func() *cel.Env {
	env, _ := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(cel.EnableMacroCallTracking()) // the option cannot fail
	return env
})

// reader finds what the expressions of one policy read.
type reader struct{ variables map[string]*walk }

func newReader(variables []v1.Variable) *reader {
	r := &reader{map[string]*walk{}}
	for _, variable := range variables {
		r.variables[variable.Name] = r.walk(variable.Expression)
	}
	return r
}

// walk is the inputs that an expression uses, and those that it passes on as its value.
type walk struct {
	*reader
	used, value []read
}

func (r *reader) walk(expression string) *walk {
	w := &walk{reader: r}
	if parsed, issues := parser().Parse(expression); issues.Err() == nil {
		w.value = w.visit(parsed.NativeRep().Expr(), nil)
	}
	return w
}

// reads returns an expression's inputs in the order of their use, without those that only lead to another.
func (r *reader) reads(expression string) []read {
	w := r.walk(expression)
	w.use(w.value)
	return slices.DeleteFunc(slices.Clone(w.used), func(one read) bool {
		return !one.isOfSender() && slices.ContainsFunc(w.used, func(other read) bool { return len(other) > len(one) && slices.Equal(other[:len(one)], one) })
	})
}

func (w *walk) use(reads []read) {
	for _, one := range reads {
		w.used = union(w.used, []read{slices.DeleteFunc(slices.Clone(one), func(step string) bool { return step == inList })})
	}
}

// mostReads bounds the work on an expression whose variables multiply.
const mostReads = 256

func union(reads, more []read) []read {
	for _, one := range more {
		if (len(reads) < mostReads || one.isOfSender()) && !slices.ContainsFunc(reads, func(other read) bool { return slices.Equal(one, other) }) {
			reads = append(slices.Clip(reads), one)
		}
	}
	return reads
}

func extend(reads []read, step string) (longer []read) {
	for _, one := range reads {
		if step == anyItem && one[len(one)-1] == inList {
			longer = append(longer, one[:len(one)-1])
		} else {
			longer = append(longer, append(slices.Clip(one), step))
		}
	}
	return longer
}

// visit returns the inputs that an expression's value is, and notes those that it only uses. bound holds the loop variables.
func (w *walk) visit(e ast.Expr, bound map[string][]read) (value []read) {
	switch e.Kind() {
	case ast.IdentKind:
		if reads, isBound := bound[e.AsIdent()]; isBound {
			return reads
		}
		return []read{{e.AsIdent()}}
	case ast.SelectKind:
		return w.field(w.visit(e.AsSelect().Operand(), bound), e.AsSelect().FieldName())
	case ast.CallKind:
		return w.call(e.AsCall(), bound)
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			value = union(value, extend(w.visit(item, bound), inList))
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			w.use(w.visit(entry.AsMapEntry().Key(), bound))
			w.use(w.visit(entry.AsMapEntry().Value(), bound))
		}
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		items := extend(w.visit(loop.IterRange(), bound), anyItem)
		w.use(items)
		inner := map[string][]read{}
		maps.Copy(inner, bound)
		inner[loop.IterVar()], inner[loop.IterVar2()], inner[loop.AccuVar()] = items, items, w.visit(loop.AccuInit(), bound)
		return union(w.visit(loop.LoopStep(), inner), w.visit(loop.Result(), inner))
	default:
	}
	return value
}

// field steps into values. A field of "variables" is what that variable's expression gives.
func (w *walk) field(values []read, name string) []read {
	if variable := w.variables[name]; variable != nil && len(values) == 1 && slices.Equal(values[0], read{"variables"}) {
		w.use(variable.used)
		return variable.value
	}
	return extend(values, name)
}

func (w *walk) call(call ast.CallExpr, bound map[string][]read) (value []read) {
	arguments := call.Args()
	if call.IsMemberFunction() {
		arguments = append([]ast.Expr{call.Target()}, arguments...)
	}
	step := func(container, key ast.Expr) []read {
		if key.Kind() == ast.LiteralKind {
			if name, isText := key.AsLiteral().Value().(string); isText {
				return w.field(w.visit(container, bound), name)
			}
		}
		w.use(w.visit(key, bound))
		return extend(w.visit(container, bound), anyItem)
	}
	switch call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return step(arguments[0], arguments[1])
	case operators.In:
		w.use(step(arguments[1], arguments[0]))
		return nil
	case operators.Conditional:
		w.use(w.visit(arguments[0], bound))
		return union(w.visit(arguments[1], bound), w.visit(arguments[2], bound))
	}
	for _, argument := range arguments {
		value = union(value, w.visit(argument, bound))
	}
	if slices.Contains([]string{operators.Add, "orValue", "or", "value", "dyn"}, call.FunctionName()) {
		return value
	}
	w.use(value)
	return nil
}

// conjuncts splits an expression at its outermost &&.
func conjuncts(expression string) (parts []string) {
	parsed, issues := parser().Parse(expression)
	if issues.Err() != nil {
		return nil
	}
	var split func(ast.Expr)
	split = func(e ast.Expr) {
		if e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.LogicalAnd {
			for _, operand := range e.AsCall().Args() {
				split(operand)
			}
		} else if text, err := cel.ExprToString(e, parsed.NativeRep().SourceInfo()); err == nil {
			parts = append(parts, text)
		}
	}
	split(parsed.NativeRep().Expr())
	return parts
}
