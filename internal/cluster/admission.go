package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/schema"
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
	firstEngine           parallel.Memo[admissionKey, *admission.Engine]
	creators              parallel.Memo[deploy.Cluster, map[string][]*deploy.Deployment]
	programs              parallel.Memo[*policyv1.ValidatingAdmissionPolicy, *admission.Program]
	programsBySpec        parallel.Memo[string, *admission.Program]
	stored                parallel.Memo[storedKey, runtime.Object]
}

type storedKey struct {
	resource *manifest.Resource
	catalog  *schema.Catalog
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

// IsAlternative reports whether a refusal comes from a deployment that may go to o's cluster, but has its own version of o.
// The two are then for different clusters, as overlays of one base are.
func (m *Model) IsAlternative(a *Admission, o *deploy.Object, refusal admission.Refusal) bool {
	return slices.ContainsFunc(refusal.By, func(by manifest.Reference) bool {
		holder := a.holders[by.Target]
		return holder != nil && len(m.Find(holder, Own, Query{Group: o.Group(), Kind: o.Kind, Namespace: o.Destination(), Name: o.Name})) > 0
	})
}

// Concerns reports whether any of an admission's chains could refuse an object.
func (m *Model) Concerns(a *Admission, o *deploy.Object) bool {
	plural := m.plural(o)
	return slices.ContainsFunc(slices.Concat(a.Certain, a.Possible), func(chain *admission.Chain) bool { return chain.Concerns(o.Resource, plural) })
}

func (m *Model) plural(o *deploy.Object) string {
	plural := admission.Plural(o.Kind)
	if m.IsCustom(o) && !m.schemas.CatalogOf(o.Deployment.Cluster).IsBuiltInGroup(o.Group()) {
		for _, crd := range m.crdsNear(groupKey{cluster: o.Deployment.Cluster, reach: Possible, group: o.Group()}) {
			if crd.Group == o.Group() && crd.Kind == o.Kind {
				plural = cmp.Or(crd.Plural, plural)
			}
		}
	}
	return plural
}

// Sent returns an object as its tool sends it and the server completes it, or nil if it cannot be decoded.
func (m *Model) Sent(o *deploy.Object) *admission.Subject {
	s := &admission.Subject{Object: o, Scope: m.Scope(o), Plural: m.plural(o)}
	if s.Stored = m.Validator(o.Deployment).Stored(m.ctx, o.Resource, s.Scope); s.Stored == nil {
		return nil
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
