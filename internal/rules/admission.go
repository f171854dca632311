package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate"
)

// admitted is Pod Security, admission policies, LimitRanges and quotas. They are one family, as each sees what the others have done.
var admitted = family{check: admit, dependents: dependsOnAdmission, dependentsIn: dependsOnInstalled}

func dependsOnAdmission(before, after *deploy.Object) []cluster.Query {
	either := cmp.Or(after, before)
	switch {
	case changed(before, after, admission.Group, cluster.PolicyKind, "spec") != nil, changed(before, after, admission.Group, cluster.BindingKind, "spec") != nil:
		return []cluster.Query{{}}
	case changed(before, after, "", cluster.RangeKind, "spec") != nil, changed(before, after, "", cluster.QuotaKind, "spec") != nil:
		if either.Destination() != "" {
			return []cluster.Query{{Namespace: either.Destination()}}
		}
	case changed(before, after, "", "Namespace", "metadata", "labels") != nil:
		if before == nil || after == nil || !reflect.DeepEqual(levelOf(before), levelOf(after)) {
			return []cluster.Query{{Namespace: either.Name}}
		}
	case either.Kind == "Application":
		if hasManagedLabels(before) || hasManagedLabels(after) {
			return namespacesOf(before, after)
		}
	case before != nil && admission.EngineOf(before).Mutates() && (after == nil || !reflect.DeepEqual(before.Object["spec"], after.Object["spec"]) ||
		!reflect.DeepEqual(before.Object["webhooks"], after.Object["webhooks"])):
		return []cluster.Query{{}} // it may have been all that cured a refusal
	}
	return nil
}

// dependsOnInstalled selects what a change reaches only because the cluster has a policy or a quota.
func dependsOnInstalled(model *cluster.Model, before, after *deploy.Object) (queries []cluster.Query) {
	either := cmp.Or(after, before)
	if namespace := either.Destination(); namespace != "" && len(model.Installed(either.Deployment, cluster.QuotaKind, namespace)) > 0 {
		queries = append(queries, cluster.Query{Kind: cluster.QuotaKind, Namespace: namespace})
	}
	policies := model.Installed(either.Deployment, cluster.PolicyKind, "")
	if len(policies) == 0 {
		return queries
	}
	if changed(before, after, "", "Namespace", "metadata") != nil {
		queries = append(queries, cluster.Query{Namespace: either.Name})
	} else if either.Kind == "Application" {
		queries = append(queries, namespacesOf(before, after)...)
	}
	for _, policy := range policies {
		if manifest.Get[string](policy.Object, "spec", "paramKind", "kind") != either.Kind {
			continue
		}
		for _, binding := range model.Installed(either.Deployment, cluster.BindingKind, "") {
			spec := binding.Object["spec"]
			if name := manifest.Get[string](spec, "paramRef", "name"); manifest.Get[string](spec, "policyName") == policy.Name && (name == "" || name == either.Name) {
				return []cluster.Query{{}}
			}
		}
	}
	return queries
}

func levelOf(namespace *deploy.Object) [2]any {
	labels := manifest.Get[map[string]any](namespace.Object, "metadata", "labels")
	return [2]any{labels[admission.LevelLabel], labels[admission.LevelLabel+"-version"]}
}

func hasManagedLabels(application *deploy.Object) bool {
	return application != nil && manifest.Get[any](application.Object, "spec", "syncPolicy", "managedNamespaceMetadata", "labels") != nil
}

// namespacesOf selects the destinations of an Application whose change may alter how they are created.
func namespacesOf(before, after *deploy.Object) (queries []cluster.Query) {
	group := cmp.Or(after, before).Group()
	if changed(before, after, group, "Application", "spec", "syncPolicy") == nil && changed(before, after, group, "Application", "spec", "destination") == nil {
		return nil
	}
	for _, application := range []*deploy.Object{before, after} {
		if application != nil {
			if namespace := manifest.Get[string](application.Object, "spec", "destination", "namespace"); namespace != "" {
				// The destination may be in another cluster than the Application itself.
				queries = append(queries, cluster.Query{Namespace: namespace}, cluster.Query{Namespace: namespace, Project: cluster.AnyProject})
			}
		}
	}
	return queries
}

// admissionOf returns what admits an object, or nil.
func admissionOf(model *cluster.Model, o *deploy.Object, isClusterScoped bool) *cluster.Admission {
	if isClusterScoped {
		return model.Admission(o.Deployment, "", false)
	}
	_, isWorkload := o.PodTemplate()
	return model.Admission(o.Deployment, o.Destination(), isWorkload)
}

// request is a subject on its way through admission.
type request struct {
	*Subject
	admission *cluster.Admission
	sent      *admission.Subject
	// exists says that the cluster has the object, and old is its earlier form if the subject is an edit of that.
	exists bool
	old    *admission.Subject
	gaps   []admission.Gap
}

func admit(s *Subject) []manifest.Problem {
	r := &request{Subject: s, admission: admissionOf(s.Model, s.Object, s.ClusterScoped)}
	if r.admission != nil && s.Model.Concerns(r.admission, s.Object) {
		r.sent = s.Model.Sent(s.Object)
	}
	if r.sent == nil {
		return unrunEngines(s, false)
	}
	if c := s.Change; c != nil && c.Other != nil && !s.Apply.Recreates && !s.Apply.IsHook {
		r.exists = c.Other.Name == s.Name && c.Other.Destination() == s.Destination() && c.Other.Deployment.Cluster == s.Deployment.Cluster
		if r.exists && c.IsEdited && c.Base != nil {
			r.old = c.Base.Sent(c.Other)
		}
	}
	problems := slices.Concat(r.refusals(), overspent(r))
	if len(problems) > 0 && s.Model.Create(s.Object, r.sent.Scope).Outcome == validate.Invalid {
		return nil // it never gets this far
	}
	for _, gap := range r.gaps {
		problems = append(problems, r.explainGap(gap))
	}
	return append(problems, unrunEngines(s, true)...)
}

// through sends the subject through a chain. An object that stays as it is gets only what any request for it would.
func (r *request) through(chain *admission.Chain, notesGaps bool) []admission.Refusal {
	ctx, sent := r.Model.Context(), *r.sent
	if r.old != nil {
		sent.Old = r.old.Stored
	} else if r.exists {
		sent.Old = sent.Stored
	}
	result := chain.Admit(ctx, &sent)
	if r.exists && r.old == nil && len(result.Refusals) > 0 {
		result.Refusals = shared(result.Refusals, chain.Admit(ctx, r.sent).Refusals)
	}
	if notesGaps {
		r.gaps = result.Gaps
	}
	return append(result.Refusals, noRoomToSurge(r, chain)...)
}

func sameRefusal(a admission.Refusal) func(admission.Refusal) bool {
	return func(b admission.Refusal) bool { return a.Key == b.Key }
}

func shared(refusals, others []admission.Refusal) []admission.Refusal {
	return slices.DeleteFunc(refusals, func(one admission.Refusal) bool { return !slices.ContainsFunc(others, sameRefusal(one)) })
}

// refusals are errors if every chain gives them. What only possibly refuses is left out unless all its versions do.
func (r *request) refusals() (problems []manifest.Problem) {
	a := r.admission
	var all, possible []admission.Refusal
	counts := map[string]int{}
	add := func(refusals []admission.Refusal) {
		for _, one := range refusals {
			if counts[one.Key]++; counts[one.Key] == 1 {
				all = append(all, one)
			}
		}
	}
	for i, chain := range a.Certain {
		add(r.through(chain, i == 0))
	}
	for i, chain := range a.Possible {
		if refusals := r.through(chain, false); i == 0 {
			possible = refusals
		} else {
			possible = shared(possible, refusals)
		}
		if len(possible) == 0 {
			break
		}
	}
	for _, one := range all {
		if counts[one.Key] < len(a.Certain) {
			one.Doubt = "the cluster is given several versions of it"
		} else if len(a.Possible) > 0 && !slices.ContainsFunc(possible, sameRefusal(one)) {
			one.Doubt = "a LimitRange or Namespace that may go to this cluster would cure it"
		}
		problems = append(problems, r.problem(one))
	}
	for _, one := range possible {
		if counts[one.Key] == 0 && !r.Model.IsAlternative(a, r.Object, one) {
			one.Doubt = "the repository does not say that both go to one cluster"
			problems = append(problems, r.problem(one))
		}
	}
	return problems
}

// doubt says why a cluster might take what admission refuses here, or returns "".
func (r *request) doubt(refusal admission.Refusal) string {
	switch {
	case refusal.Doubt != "":
		return refusal.Doubt
	case r.admission.Doubt != "" && refusal.Rule != finding.PodSecurity:
		return r.admission.Doubt
	case r.Deployment.LeftOut != "":
		return "the target was rendered only in part"
	case r.exists && !r.Change.IsEdited && !r.recurs(refusal):
		return "it is in the cluster already, and fails only when it is next sent"
	case !r.recurs(refusal) && slices.ContainsFunc(refusal.By, r.comesLater):
		return "the first sync installs that only afterwards"
	case r.Model.Create(r.Object, r.sent.Scope).Outcome == validate.Unchecked:
		return "the defaults of its kind are not known"
	}
	return mutatorOf(r, r.sent, refusal.Kind)
}

// recurs reports whether a controller goes on making what was refused, with no sync to ask for it.
func (r *request) recurs(refusal admission.Refusal) bool {
	return refusal.IsMade && r.Kind != "Job" && (r.Kind != "StatefulSet" || refusal.Kind == "Pod")
}

// comesLater reports whether the subject's own sync brings something only in a later phase or wave. A Namespace always comes in time.
func (r *request) comesLater(by manifest.Reference) bool {
	if by.Target != r.Deployment.Name || by.Item.Kind == "Namespace" {
		return false
	}
	other := &deploy.Object{Item: by.Item, Deployment: r.Deployment}
	if apply := cluster.Apply(other); cmp.Or(cmp.Compare(apply.Phase, r.Apply.Phase), cmp.Compare(apply.Wave, r.Apply.Wave)) <= 0 {
		return false
	}
	// The base of a change has been synced.
	return r.Change == nil || r.Change.Base != nil &&
		len(r.Change.Base.FindIn(r.Deployment.Cluster, cluster.Query{Group: other.Group(), Kind: other.Kind, Name: other.Name})) == 0
}

// mutatorOf names something that may alter an object, or what is made of it with the given kind, before it is judged.
func mutatorOf(r *request, sent *admission.Subject, kind string) string {
	if engine := r.admission.Certain[0].Mutator(r.Model.Context(), r.Model.Engines(r.Deployment), sent, kind); engine != nil {
		return fmt.Sprintf("%s %s was not run, and may cure it", engine.Kind, engine.Name)
	}
	return ""
}

func (r *request) problem(refusal admission.Refusal) manifest.Problem {
	problem := manifest.Problem{Severity: finding.Error, Rule: refusal.Rule, Message: refusal.Message, Path: nameField, Related: slices.Clone(refusal.By)}
	for i, field := range refusal.Fields {
		if i == 0 {
			problem.Path = field
		} else if !slices.ContainsFunc(refusal.Fields[:i], func(other manifest.Path) bool { return other.HasPrefix(field) }) {
			problem.Related = append(problem.Related, r.Field(field, "this counts too"))
		}
	}
	return softened(problem, r.doubt(refusal))
}

func softened(problem manifest.Problem, doubt string) manifest.Problem {
	if doubt != "" {
		problem.Severity, problem.Message = finding.Warning, problem.Message+" (a warning, as "+doubt+")"
	}
	return problem
}

// explainGap makes a warning of a required parameter that is known to be absent, and a notice of anything else.
func (r *request) explainGap(gap admission.Gap) manifest.Problem {
	problem := manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, Message: gap.At.Message, At: &gap.At}
	if param := gap.Param; param != nil {
		q := cluster.Query{Group: param.Group, Kind: param.Kind, Namespace: param.Ref.Namespace, Name: param.Ref.Name}
		if r.Model.IsComplete(r.Deployment, q) || r.removed(q) != nil {
			what := param.Kind + " " + cmp.Or(param.Ref.Name, "that its selector matches")
			if param.Namespace != "" {
				what += " for the namespace " + param.Namespace
			}
			problem.Severity, problem.Rule = finding.Warning, finding.AdmissionPolicy
			problem.Message = fmt.Sprintf("binding %s refuses all that it matches while it has no parameters, and the repository has no %s", gap.At.Item.Name, what)
		}
	}
	return problem
}

// unrunEngines gives the same notice for every object of a cluster, so that it is reported once.
// Mutations matter only where there is admission whose verdict they could alter.
func unrunEngines(s *Subject, isAdmitted bool) []manifest.Problem {
	first := s.Model.FirstEngine(s.Deployment)
	if first == nil || !first.Enforces && !isAdmitted {
		return nil
	}
	at := first.Field(nameField, "")
	return []manifest.Problem{{Severity: finding.Notice, Rule: finding.NotChecked, At: &at, Message: fmt.Sprintf(
		"the cluster's %s were not run, nor any other policy engine or webhook; pipe `kubevet render` into their own tools to test against them", first.Family)}}
}
