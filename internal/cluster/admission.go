package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	policyv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate"
)

// The kinds that set up admission.
const (
	PolicyKind  = "ValidatingAdmissionPolicy"
	BindingKind = "ValidatingAdmissionPolicyBinding"
	RangeKind   = "LimitRange"
	QuotaKind   = "ResourceQuota"
)

// Admission is what the repository installs in front of one namespace of a cluster.
// Where it has several versions of an object, there is a chain for each.
type Admission struct {
	// Certain holds chains of what is sure to be in the cluster. Possible adds what may be, and is empty if there is no such thing.
	Certain, Possible []*admission.Chain
	// Doubt says what could not be read, and might cure a refusal.
	Doubt string
	// holders has the deployments of what is only possibly there, by name.
	holders map[string]*deploy.Deployment
	ledgers parallel.Memo[*manifest.Resource, admission.Ledger]
}

type admissionKey struct {
	own       *deploy.Deployment
	cluster   deploy.Cluster
	namespace string
}

// admissions is the model's memory of admission.
type admissions struct {
	installed, namespaces parallel.Memo[admissionKey, []copies]
	resolved              parallel.Memo[admissionKey, *Admission]
	engines               parallel.Memo[admissionKey, []*admission.Engine]
	creators              parallel.Memo[deploy.Cluster, map[string][]*deploy.Deployment]
	programs              parallel.Memo[string, *admission.Program]
	stored                parallel.Memo[storedKey, runtime.Object]
}

type storedKey struct {
	resource *manifest.Resource
	catalog  *schema.Catalog
}

// copies are the different versions of one object, among the nearest.
type copies struct {
	objects   []*deploy.Object
	isCertain bool
}

// groupCopies sorts objects by kind and name. The certain ones hide the others.
func groupCopies(objects []*deploy.Object, isCertain func(*deploy.Object) bool) []copies {
	var all []copies
	positions := map[[2]string]int{}
	isListed := map[string]bool{}
	for _, certain := range []bool{true, false} {
		for _, o := range objects {
			if isCertain(o) != certain {
				continue
			}
			i, isKnown := positions[[2]string{o.Kind, o.Name}]
			if !isKnown {
				i, positions[[2]string{o.Kind, o.Name}], all = len(all), len(all), append(all, copies{isCertain: certain})
			}
			text, _ := json.Marshal([]any{i, o.Object["spec"], manifest.Get[any](o.Object, "metadata", "labels")}) // it came from JSON or YAML
			if all[i].isCertain == certain && !isListed[string(text)] {
				all[i].objects, isListed[string(text)] = append(all[i].objects, o), true
			}
		}
	}
	return all
}

// isUnusedChart reports whether nothing installs a deployment's chart. What it would install counts only for itself,
// or else every edit would render every chart of the repository.
func (m *Model) isUnusedChart(d *deploy.Deployment) bool {
	return d.Origin == nil && d.IsBuilt() && m.Renderer.Index.Of(d).UsesHelm
}

// around returns what the queries select in all that may go to a cluster, but for unused charts.
func (m *Model) around(cluster deploy.Cluster, queries []Query) (objects []*deploy.Object) {
	for _, q := range queries {
		holders := slices.DeleteFunc(m.mayHold(scope{cluster: cluster, reach: Possible}, q.words()), m.isUnusedChart)
		objects = append(objects, slices.Concat(parallel.MapN(m.Renderer.Width(), holders, func(d *deploy.Deployment) []*deploy.Object { return m.Find(d, Own, q) })...)...)
	}
	return objects
}

func (m *Model) within(d *deploy.Deployment, queries []Query) (objects []*deploy.Object) {
	for _, q := range queries {
		objects = append(objects, m.Find(d, Own, q)...)
	}
	return objects
}

func admissionQueries(namespace string) []Query {
	if namespace == "" {
		return []Query{{Group: admission.Group, Kind: PolicyKind}, {Group: admission.Group, Kind: BindingKind}}
	}
	return []Query{{Kind: RangeKind, Namespace: namespace}, {Kind: QuotaKind, Namespace: namespace}}
}

// installedIn returns the policies and bindings that may be in a cluster or, given a namespace, its LimitRanges and quotas.
func (m *Model) installedIn(cluster deploy.Cluster, namespace string) []copies {
	return m.admissions.installed.Get(admissionKey{cluster: cluster, namespace: namespace}, func() []copies {
		return groupCopies(m.around(cluster, admissionQueries(namespace)), func(o *deploy.Object) bool { return o.Deployment.Cluster.Is(cluster) })
	})
}

// Installed returns the objects of one of the kinds above that may be in d's cluster. Give a namespace if the kind has one.
func (m *Model) Installed(d *deploy.Deployment, kind, namespace string) (objects []*deploy.Object) {
	if m.isUnusedChart(d) {
		objects = m.within(d, admissionQueries(namespace))
	}
	for _, one := range m.installedIn(d.Cluster, namespace) {
		objects = append(objects, one.objects...)
	}
	return slices.DeleteFunc(objects, func(o *deploy.Object) bool { return o.Kind != kind })
}

// Admission returns what admits d's objects to a namespace, which is empty if they have none or it is not known.
// It may return nil if nothing can refuse them. Pod Security is sure to be included only if isWorkload.
func (m *Model) Admission(d *deploy.Deployment, namespace string, isWorkload bool) *Admission {
	policies, limits, queries := m.installedIn(d.Cluster, ""), []copies(nil), admissionQueries("")
	if namespace != "" {
		limits = m.installedIn(d.Cluster, namespace)
		queries = slices.Concat(queries, admissionQueries(namespace), []Query{{Kind: "Namespace", Name: namespace}})
	}
	if len(policies)+len(limits) == 0 && (!isWorkload || namespace == "") && (!m.isUnusedChart(d) || len(m.within(d, queries)) == 0) {
		return nil
	}
	key := admissionKey{cluster: d.Cluster, namespace: namespace}
	var own []*deploy.Object
	if !d.Cluster.IsKnown() {
		if own = m.within(d, queries); len(own) > 0 || d.Origin != nil {
			key.own = d
		}
	}
	return m.admissions.resolved.Get(key, func() *Admission {
		all := groupCopies(own, func(*deploy.Object) bool { return true })
		shared := slices.Concat(policies, limits)
		if namespace != "" && !slices.ContainsFunc(own, func(o *deploy.Object) bool { return o.Kind == "Namespace" }) {
			shared = append(shared, m.namespaceCopies(d, namespace)...)
		}
		for _, one := range shared {
			if !slices.ContainsFunc(own, func(o *deploy.Object) bool { return o.Kind == one.objects[0].Kind && o.Name == one.objects[0].Name }) {
				all = append(all, one)
			}
		}
		return m.newAdmission(d, key, all)
	})
}

func (m *Model) namespaceCopies(d *deploy.Deployment, name string) []copies {
	return m.admissions.namespaces.Get(admissionKey{cluster: d.Cluster, namespace: name}, func() []copies {
		q := Query{Kind: "Namespace", Name: name}
		found := m.FindIn(d.Cluster, q)
		if len(found) == 0 {
			found = m.find(scope{cluster: d.Cluster, reach: Possible}, q)
		}
		return groupCopies(found, func(o *deploy.Object) bool { return o.Deployment.Cluster.Is(d.Cluster) })
	})
}

func (m *Model) newAdmission(d *deploy.Deployment, key admissionKey, all []copies) *Admission {
	a := &Admission{holders: map[string]*deploy.Deployment{}}
	chains := func(among []copies) (chains []*admission.Chain) {
		count := 1
		for _, one := range among {
			count = max(count, len(one.objects))
		}
		for i := range count {
			var objects []*deploy.Object
			for _, one := range among {
				o := one.objects[i%len(one.objects)]
				if objects = append(objects, o); !one.isCertain {
					a.holders[o.Deployment.Name] = o.Deployment
				}
			}
			chains = append(chains, m.newChain(a, d, key, objects))
		}
		return chains
	}
	certain := slices.DeleteFunc(slices.Clone(all), func(one copies) bool { return !one.isCertain })
	if a.Certain = chains(certain); len(certain) < len(all) {
		a.Possible = chains(all)
	}
	if !slices.ContainsFunc(slices.Concat(a.Certain, a.Possible), func(chain *admission.Chain) bool { return !chain.IsEmpty() }) {
		return nil
	}
	return a
}

// installed gives an object its defaults. That fails if the server would not take it, or it has a placeholder for a number.
func installed[T runtime.Object](m *Model, o *deploy.Object) (admission.Installed[T], bool) {
	stored, isValid := m.admissions.stored.Get(storedKey{o.Resource, m.schemas.CatalogOf(o.Deployment.Cluster)}, func() runtime.Object {
		scope := m.Scope(o)
		if scope.Namespace = ""; m.Create(o, scope).Outcome == validate.Invalid {
			return nil
		}
		return m.Validator(o.Deployment).Stored(m.ctx, o.Resource, scope)
	}).(T)
	return admission.Installed[T]{Object: o, Stored: stored}, isValid
}

func (m *Model) newChain(a *Admission, d *deploy.Deployment, key admissionKey, objects []*deploy.Object) *admission.Chain {
	chain := &admission.Chain{Validator: m.Validator(d)}
	var written *deploy.Object
	policies := map[string]*deploy.Object{}
	for _, o := range objects {
		if o.Kind == PolicyKind {
			policies[o.Name] = o
		}
	}
	found := new(parallel.Memo[admission.Param, admission.Params])
	reaches := []Reach{Certain, Possible}
	if key.own == nil && !d.Cluster.IsKnown() { // the chain serves other deployments too
		reaches = reaches[1:]
	}
	params := func(param admission.Param) admission.Params {
		return found.Get(param, func() admission.Params { return m.params(d, reaches, param) })
	}
	for _, o := range objects {
		switch o.Kind {
		case "Namespace":
			written = o
		case RangeKind:
			if limits, isValid := installed[*corev1.LimitRange](m, o); isValid {
				chain.Ranges = append(chain.Ranges, limits)
			} else {
				a.Doubt = "LimitRange " + o.Name + " could not be read"
			}
		case QuotaKind:
			if quota, isValid := installed[*corev1.ResourceQuota](m, o); isValid {
				chain.Quotas = append(chain.Quotas, quota)
			}
		case BindingKind:
			binding, isValid := installed[*policyv1.ValidatingAdmissionPolicyBinding](m, o)
			if !isValid || policies[binding.Stored.Spec.PolicyName] == nil {
				continue
			}
			if policy, isValid := installed[*policyv1.ValidatingAdmissionPolicy](m, policies[binding.Stored.Spec.PolicyName]); isValid {
				chain.Bindings = append(chain.Bindings, admission.NewBinding(binding, policy.Object, m.program(policy), params))
			}
		}
	}
	chain.Namespace = m.namespace(d, key.namespace, written)
	return chain
}

func (m *Model) program(policy admission.Installed[*policyv1.ValidatingAdmissionPolicy]) *admission.Program {
	text, _ := json.Marshal(policy.Stored.Spec) // it was decoded from JSON
	return m.admissions.programs.Get(string(text), func() *admission.Program { return admission.NewProgram(policy.Stored.Spec) })
}

// creators returns the deployments that have a namespace of d's cluster created for them.
func (m *Model) creators(d *deploy.Deployment, namespace string) []*deploy.Deployment {
	if !d.Cluster.IsKnown() && d.Policy.CreatesNamespace && d.Namespace == namespace {
		return []*deploy.Deployment{d}
	}
	return m.admissions.creators.Get(d.Cluster, func() map[string][]*deploy.Deployment {
		all := map[string][]*deploy.Deployment{}
		for _, other := range m.Snapshot.Deployments {
			if other.Policy.CreatesNamespace && other.Namespace != "" && other.Cluster.Is(d.Cluster) {
				all[other.Namespace] = append(all[other.Namespace], other)
			}
		}
		return all
	})[namespace]
}

// namespace joins what a manifest, which may be nil, and the deployments that create a namespace say of it.
func (m *Model) namespace(d *deploy.Deployment, name string, written *deploy.Object) admission.Namespace {
	const level = "the namespace's level"
	stored := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive}}
	result := admission.Namespace{Stored: stored, IsDefined: written != nil}
	for _, creator := range m.creators(d, name) {
		// A manifest among the deployment's own objects takes the place of its labels.
		if result.IsDefined = true; written != nil && written.Deployment == creator {
			continue
		}
		if maps.Copy(stored.Labels, creator.Policy.NamespaceLabels); creator.Policy.NamespaceLabels[admission.LevelLabel] != "" {
			holder, path := creator.Origin.Holder, manifest.Keys("spec", "syncPolicy", "managedNamespaceMetadata", "labels", admission.LevelLabel)
			if holder.Kind == "ApplicationSet" {
				path = append(manifest.Keys("spec", "template"), path...)
			}
			result.Level = []manifest.Reference{holder.Field(path, level)}
		}
		if creator.Origin.Owner != nil {
			copyText(&stored.Annotations, manifest.Get[map[string]any](creator.Origin.Owner.Object, "spec", "syncPolicy", "managedNamespaceMetadata", "annotations"))
		}
	}
	if written != nil {
		own := manifest.Get[map[string]any](written.Object, "metadata", "labels")
		copyText(&stored.Labels, own)
		copyText(&stored.Annotations, manifest.Get[map[string]any](written.Object, "metadata", "annotations"))
		if own[admission.LevelLabel] != nil {
			result.Level = []manifest.Reference{written.Field(manifest.Keys("metadata", "labels", admission.LevelLabel), level)}
		}
	}
	stored.Labels[corev1.LabelMetadataName] = name
	return result
}

func copyText(into *map[string]string, fields map[string]any) {
	for key, value := range fields {
		if *into == nil {
			*into = map[string]string{}
		}
		if value != nil {
			(*into)[key] = fmt.Sprint(value)
		}
	}
}

// params finds a binding's parameters, no further from d than it must.
func (m *Model) params(d *deploy.Deployment, reaches []Reach, param admission.Param) admission.Params {
	selector := labels.Everything()
	if param.Ref.Selector != nil {
		selector, _ = metav1.LabelSelectorAsSelector(param.Ref.Selector) // the binding is valid
	}
	for _, reach := range reaches {
		params := admission.Params{IsCertain: reach == Certain}
		for _, o := range m.Find(d, reach, Query{Group: param.Group, Kind: param.Kind, Name: param.Ref.Name}) {
			isHere := o.Destination() == param.Namespace || o.Destination() == ""
			if !isHere && param.Ref.Namespace == "" {
				verdict := m.Create(o, m.Scope(o))
				isHere = verdict.ClusterScoped || verdict.Outcome == validate.Unchecked && o.Namespace == ""
			}
			if !isHere {
				continue
			}
			if one, isValid := installed[runtime.Object](m, o); isValid {
				if metadata, _ := meta.Accessor(one.Stored); selector.Matches(labels.Set(metadata.GetLabels())) {
					params.Objects = append(params.Objects, one)
				}
			}
		}
		if len(params.Objects) > 0 {
			return params
		}
	}
	return admission.Params{}
}

// IsAlternative reports whether a refusal comes from a deployment that may go to o's cluster, but has its own version of o.
// The two are then for different clusters, as overlays of one base are.
func (m *Model) IsAlternative(a *Admission, o *deploy.Object, refusal admission.Refusal) bool {
	return slices.ContainsFunc(refusal.By, func(by manifest.Reference) bool {
		holder := a.holders[by.Target]
		return holder != nil && len(m.Find(holder, Own, Query{Group: o.Group(), Kind: o.Kind, Namespace: o.Destination(), Name: o.Name})) > 0
	})
}

// Engines returns the policies and webhooks that may be in d's cluster, and that kubevet does not run.
func (m *Model) Engines(d *deploy.Deployment) []*admission.Engine {
	key := admissionKey{cluster: d.Cluster}
	if m.isUnusedChart(d) {
		key.own = d
	}
	return m.admissions.engines.Get(key, func() (engines []*admission.Engine) {
		queries := []Query{{Group: admission.Group, Kind: "MutatingWebhookConfiguration"}, {Group: admission.Group, Kind: "MutatingAdmissionPolicy"}}
		for _, group := range admission.EngineGroups() {
			queries = append(queries, Query{Group: group})
		}
		objects := m.around(d.Cluster, queries)
		if key.own != nil {
			objects = append(objects, m.within(d, queries)...)
		}
		for _, o := range objects {
			if engine := admission.EngineOf(o); engine != nil {
				engines = append(engines, engine)
			}
		}
		return engines
	})
}

// Sent returns an object as its tool sends it and the server completes it, or nil if it cannot be decoded.
func (m *Model) Sent(o *deploy.Object) *admission.Subject {
	s := &admission.Subject{Object: o, Scope: m.Scope(o), Plural: admission.Plural(o.Kind)}
	if s.Stored = m.Validator(o.Deployment).Stored(m.ctx, o.Resource, s.Scope); s.Stored == nil {
		return nil
	}
	if m.IsCustom(o) && !m.schemas.CatalogOf(o.Deployment.Cluster).IsBuiltInGroup(o.Group()) {
		for _, crd := range m.crdsNear(groupKey{scope: scope{cluster: o.Deployment.Cluster, reach: Possible}, group: o.Group()}) {
			if crd.Group == o.Group() && crd.Kind == o.Kind {
				s.Plural = cmp.Or(crd.Plural, s.Plural)
			}
		}
	}
	// The tools mark what they own, so a policy never finds that map absent.
	metadata, _ := meta.Accessor(s.Stored)
	with := func(fields map[string]string, key, value string) map[string]string {
		return labels.Merge(map[string]string{key: value}, fields)
	}
	if origin := o.Deployment.Origin; origin != nil && origin.Tool == deploy.Flux {
		metadata.SetLabels(with(with(metadata.GetLabels(), "kustomize.toolkit.fluxcd.io/name", origin.Name), "kustomize.toolkit.fluxcd.io/namespace", origin.Holder.Destination()))
	} else if origin != nil {
		metadata.SetAnnotations(with(metadata.GetAnnotations(), "argocd.argoproj.io/tracking-id", fmt.Sprintf("%s:%s/%s:%s/%s", origin.Name, o.Group(), o.Kind, o.Destination(), o.Name)))
	} else {
		metadata.SetAnnotations(with(metadata.GetAnnotations(), corev1.LastAppliedConfigAnnotation, "{}"))
	}
	return s
}

// Ledger returns what all that is sure to be in a quota's namespace takes of it. a is the Admission of d that holds the quota.
func (m *Model) Ledger(a *Admission, chain *admission.Chain, d *deploy.Deployment, quota admission.Quota) admission.Ledger {
	return a.ledgers.Get(quota.Resource, func() admission.Ledger {
		var subjects []*admission.Subject
		isListed := map[Query]bool{}
		for _, o := range m.Find(d, Certain, Query{Namespace: quota.Destination()}) {
			if id := (Query{Group: o.Group(), Kind: o.Kind, Name: o.Name}); !isListed[id] && !Apply(o).IsHook {
				if s := m.Sent(o); s != nil {
					subjects, isListed[id] = append(subjects, s), true
				}
			}
		}
		return chain.Ledger(m.ctx, quota, subjects)
	})
}

// Context is that of the run.
func (m *Model) Context() context.Context { return m.ctx }
