package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/secret"
	"github.com/kubevet/kubevet/internal/validate"
)

// Group is the API group of policies, bindings and webhooks.
const Group = v1.GroupName

// Program is the spec of a ValidatingAdmissionPolicy. It is compiled when a request first matches it, and all copies may share it.
type Program struct {
	spec     v1.ValidatingAdmissionPolicySpec
	criteria *criteria
	compiled func() *compiled
}

// NewProgram takes a spec that has its defaults.
func NewProgram(spec v1.ValidatingAdmissionPolicySpec) *Program {
	return &Program{spec, newCriteria(spec.MatchConstraints), sync.OnceValue(func() *compiled { return compile(spec) })}
}

type compiled struct {
	spec     v1.ValidatingAdmissionPolicySpec
	compiler *cel.CompositedCompiler
	reader   *reader
	// conditions and validations hold what each of these expressions reads.
	conditions, validations [][]read
	// whole runs the validations that do not ask who sends the request. Their indexes are in runnable.
	whole    validating.Validator
	runnable []int
	parts    parallel.Memo[int, []part]
}

// compile follows the server's compilePolicy, which is private. Audit annotations are left out.
func compile(spec v1.ValidatingAdmissionPolicySpec) *compiled {
	compiler, _ := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())) // validating the policy has made one
	c := &compiled{spec: spec, compiler: compiler, reader: newReader(spec.Variables)}
	for _, variable := range spec.Variables {
		compiler.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression}, c.declarations(), environment.StoredExpressions)
	}
	var matcher matchconditions.Matcher
	var conditions []cel.ExpressionAccessor
	for _, condition := range spec.MatchConditions {
		conditions, c.conditions = append(conditions, (*matchconditions.MatchCondition)(&condition)), append(c.conditions, c.reader.reads(condition.Expression))
	}
	if conditions != nil {
		matcher = matchconditions.NewMatcher(c.condition(conditions), spec.FailurePolicy, "policy", "validate", "")
	}
	var validations []v1.Validation
	for i, validation := range spec.Validations {
		if c.validations = append(c.validations, c.reader.reads(validation.Expression)); !slices.ContainsFunc(c.validations[i], read.isOfSender) {
			if slices.ContainsFunc(c.reader.reads(validation.MessageExpression), read.isOfSender) {
				validation.MessageExpression = ""
			}
			validations, c.runnable = append(validations, validation), append(c.runnable, i)
		}
	}
	c.whole = c.validator(matcher, validations...)
	return c
}

func (c *compiled) declarations() cel.OptionalVariableDeclarations {
	return cel.OptionalVariableDeclarations{HasParams: c.spec.ParamKind != nil, HasAuthorizer: true}
}

func (c *compiled) condition(expressions []cel.ExpressionAccessor) cel.ConditionEvaluator {
	return c.compiler.CompileCondition(expressions, c.declarations(), environment.StoredExpressions)
}

func (c *compiled) validator(matcher matchconditions.Matcher, validations ...v1.Validation) validating.Validator {
	expressions, messages := make([]cel.ExpressionAccessor, len(validations)), make([]cel.ExpressionAccessor, len(validations))
	for i, one := range validations {
		if expressions[i] = (&validating.ValidationCondition{Expression: one.Expression, Message: one.Message}); one.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: one.MessageExpression}
		}
	}
	return validating.NewValidator(c.condition(expressions), matcher, c.condition(nil), c.condition(messages), c.spec.FailurePolicy, nil)
}

// Binding is a ValidatingAdmissionPolicyBinding with its policy.
type Binding struct {
	Installed[*v1.ValidatingAdmissionPolicyBinding]
	policy   *deploy.Object
	program  *Program
	criteria *criteria
	params   func(Param) Params
}

// Param selects the parameters of a binding.
type Param struct {
	Group, Kind, Namespace string
	Ref                    *v1.ParamRef
}

// Params are the objects that a Param selects. IsCertain says that they are sure to be in the cluster.
type Params struct {
	Objects   []Installed[runtime.Object]
	IsCertain bool
}

// NewBinding joins a binding and its policy. params looks up parameters.
func NewBinding(binding Installed[*v1.ValidatingAdmissionPolicyBinding], policy *deploy.Object, program *Program, params func(Param) Params) Binding {
	return Binding{binding, policy, program, newCriteria(binding.Stored.Spec.MatchResources), params}
}

func (c *Chain) policies(ctx context.Context, r *request, gaps *[]Gap) (refusals []Refusal) {
	if len(c.Bindings) == 0 || rules.IsExemptAdmissionConfigurationResource(r.attributes(r.object)) {
		return nil
	}
	for _, binding := range c.Bindings {
		e := evaluation{Binding: binding, request: r, namespace: c.Namespace, gaps: gaps}
		for _, refusal := range e.run(ctx) {
			if !slices.ContainsFunc(refusals, func(other Refusal) bool { return other.Key == refusal.Key }) {
				refusals = append(refusals, refusal)
			}
		}
	}
	return refusals
}

// evaluation is one binding at work on one request.
type evaluation struct {
	Binding
	request   *request
	namespace Namespace
	gaps      *[]Gap
	param     Installed[runtime.Object]
}

func (e *evaluation) skip(in *deploy.Object, path manifest.Path, what, why string) {
	*e.gaps = append(*e.gaps, Gap{At: in.Field(path, fmt.Sprintf("ValidatingAdmissionPolicy %s was not run%s: %s", e.policy.Name, what, why))})
}

func (e *evaluation) run(ctx context.Context) (refusals []Refusal) {
	spec, ref := e.program.spec, e.Stored.Spec.ParamRef
	denies := slices.Contains(e.Stored.Spec.ValidationActions, v1.Deny)
	matched := e.program.criteria.match(e.request, e.namespace)
	if matched != noMatch {
		matched = min(matched, e.criteria.match(e.request, e.namespace))
	}
	switch {
	case matched == onUnknownLabels && denies:
		e.skip(e.Object, manifest.Keys("spec", "matchResources"), " in namespaces that the repository does not define", "it selects them by their labels")
	case matched == inOtherVersion && denies:
		e.skip(e.policy, manifest.Keys("spec", "matchConstraints"), " on "+e.request.kind().GroupVersion().String()+" "+e.request.kind().Kind, "it reads another version")
	}
	if matched != fullMatch {
		return nil
	}
	params := Params{Objects: make([]Installed[runtime.Object], 1), IsCertain: true}
	if spec.ParamKind != nil && ref != nil {
		kind := manifest.Resource{APIVersion: spec.ParamKind.APIVersion}
		param := Param{kind.Group(), spec.ParamKind.Kind, cmp.Or(ref.Namespace, e.namespace.Stored.Name), ref}
		// The server refuses for want of a parameter whatever the binding's actions.
		isRequired := ref.ParameterNotFoundAction != nil && *ref.ParameterNotFoundAction == v1.DenyAction && *spec.FailurePolicy == v1.Fail
		if params = e.params(param); len(params.Objects) == 0 && (denies || isRequired) {
			e.skip(e.Object, manifest.Keys("spec", "paramRef"), "", "the repository lacks the "+param.Kind+" that holds its parameters")
			if isRequired {
				(*e.gaps)[len(*e.gaps)-1].Param = &param
			}
		}
	}
	if !denies {
		return nil
	}
	for _, e.param = range params.Objects {
		for _, refusal := range e.validate(ctx) {
			if !params.IsCertain {
				refusal.Doubt = "its parameters may be for another cluster"
			}
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

func (e *evaluation) decide(ctx context.Context, validator validating.Validator, object runtime.Object) []validating.PolicyDecision {
	attributes, _ := admission.NewVersionedAttributes(e.request.attributes(object), e.request.kind(), nil) // it converts nothing
	namespace := e.namespace.Stored
	if attributes.GetNamespace() == "" {
		namespace = nil
	}
	return validator.Validate(ctx, e.request.resource(), attributes, e.param.Stored, namespace, celconfig.RuntimeCELCostBudget, nil).Decisions
}

// unknown says which of an expression's inputs the repository does not tell, if any.
func (e *evaluation) unknown(reads []read) string {
	s, isNamespaced := e.request.subject, metadataOf(e.request.object).GetNamespace() != ""
	for _, one := range reads {
		switch {
		case one.isOfSender():
			return "it asks who sends the request"
		case isNamespaced && !e.namespace.IsDefined && one[0] == "namespaceObject" && !one.is("namespaceObject.metadata.name"),
			isNamespaced && e.namespace.Stored.Name == "" && (one[0] == "namespaceObject" || one.is("object.metadata.namespace") || one.is("request.namespace")):
			return "it reads a namespace that the repository does not define"
		case one[0] == "object" && validate.HasPlaceholder(s.Resource, s.Scope, slices.Concat(e.request.root, one.fixedPath())) && e.readsPlaceholder(one),
			one[0] == "params" && e.param.Object != nil &&
				validate.HasPlaceholder(e.param.Resource, validate.Scope{Literal: e.param.Deployment.Policy.IsLiteral}, one.fixedPath()):
			return "it reads a value that is filled in later"
		}
	}
	return ""
}

func (e *evaluation) readsPlaceholder(one read) bool {
	s := e.request.subject
	return slices.ContainsFunc(one.paths(s.Resource.Object, e.request.root), func(path manifest.Path) bool { return validate.HasPlaceholder(s.Resource, s.Scope, path) })
}

func (e *evaluation) validate(ctx context.Context) (refusals []Refusal) {
	c := e.program.compiled()
	for i, reads := range c.conditions {
		if why := e.unknown(reads); why != "" {
			e.skip(e.policy, manifest.Keys("spec", "matchConditions").Index(i).Key("expression"), "", why)
			return nil
		}
	}
	decisions := e.decide(ctx, c.whole, e.request.object)
	if decisions == nil {
		return nil // a condition does not match
	}
	for i, reads := range c.validations {
		field := manifest.Keys("spec", "validations").Index(i).Key("expression")
		if why := e.unknown(reads); why != "" {
			e.skip(e.policy, field, " in full", why)
			continue
		}
		// A failure of the conditions, or of the whole, is a single decision.
		at := slices.Index(c.runnable, i)
		if at >= len(decisions) || decisions[at].Action != validating.ActionDeny {
			continue
		}
		message := decisions[at].Message
		if secret.Is(e.request.subject.Resource) || e.param.Object != nil && secret.Is(e.param.Resource) { // a computed message may quote it
			message = cmp.Or(c.spec.Validations[i].Message, "failed expression: "+c.spec.Validations[i].Expression)
		}
		refusal := Refusal{Rule: finding.AdmissionPolicy, Key: fmt.Sprint("policy ", e.policy.Name, " ", i), Fields: e.blame(ctx, i), Doubt: e.doubt(reads),
			Message: fmt.Sprintf("ValidatingAdmissionPolicy %s refuses %s: %s", e.policy.Name, e.request.what(), strings.Join(strings.Fields(message), " ")),
			By:      []manifest.Reference{e.policy.Field(field, "the policy"), e.Field(manifest.Keys("spec", "validationActions"), "its binding")}}
		if j := slices.IndexFunc(reads, func(one read) bool { return one[0] == "params" }); j >= 0 && e.param.Object != nil {
			refusal.By = append(refusal.By, e.param.Field(reads[j].fixedPath(), "its parameter"))
		}
		refusals = append(refusals, refusal)
	}
	return refusals
}

// doubt names a field that the expression reads, and that a cluster fills in from what only it knows.
func (e *evaluation) doubt(reads []read) string {
	filled := map[string][]string{
		"persistentvolumeclaims": {"spec.storageClassName"},
		"ingresses":              {"spec.ingressClassName"},
		"services":               {"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies"},
		"pods":                   {"metadata.name", "metadata.generateName", "spec.priority", "spec.preemptionPolicy", "spec.imagePullSecrets", "spec.overhead", "status"},
	}
	for _, field := range append(filled[e.request.plural], "metadata.managedFields", "metadata.resourceVersion", "metadata.finalizers") {
		if !e.request.isWritten(e.request.root.Key(strings.Split(field, ".")...)) &&
			slices.ContainsFunc(reads, func(one read) bool { return one.is("object."+field) || one.is("oldObject."+field) }) {
			return "the cluster may fill in " + field
		}
	}
	if e.request.old != nil && slices.ContainsFunc(reads, func(one read) bool { return one.is("object.status") || one.is("oldObject.status") }) {
		return "only the cluster knows the status"
	}
	return ""
}
