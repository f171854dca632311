package rules

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// noRoomToSurge judges the update of a Deployment against the quotas that its cluster is sure to have.
func noRoomToSurge(r *request, chain *admission.Chain) (refusals []admission.Refusal) {
	if r.old == nil || !r.Is("apps", "Deployment") {
		return nil
	}
	before := &admission.Chain{Validator: chain.Validator}
	if was := admissionOf(r.Change.Base, r.old.Object, false); was != nil {
		before = was.Certain[0]
	}
	certain := r.admission.Certain[0]
	for _, quota := range chain.Quotas {
		if slices.ContainsFunc(certain.Quotas, func(other admission.Quota) bool { return other.Name == quota.Name }) {
			ledger := func() admission.Ledger { return r.Model.Ledger(r.admission, certain, r.Deployment, quota) }
			refusals = append(refusals, certain.Surge(r.Model.Context(), r.sent, before, r.old, quota, ledger)...)
		}
	}
	return refusals
}

// ledgerOf returns what a namespace takes of the quota that o is, or nil.
func ledgerOf(model *cluster.Model, o *admission.Subject) admission.Ledger {
	stored, isQuota := o.Stored.(*corev1.ResourceQuota)
	if !isQuota || o.Destination() == "" {
		return nil
	}
	a := admissionOf(model, o.Object, false)
	if a == nil {
		return nil
	}
	return model.Ledger(a, a.Certain[0], o.Deployment, admission.Quota{Object: o.Object, Stored: stored})
}

// overspent reports a quota that its namespace's objects exceed only together. One that does so alone has its own finding.
func overspent(r *request) (problems []manifest.Problem) {
	ledger := ledgerOf(r.Model, r.sent)
	if ledger == nil {
		return nil
	}
	var before admission.Ledger
	if old := r.Before(); old != nil {
		if sent := r.Change.Base.Sent(old); sent != nil {
			before = ledgerOf(r.Change.Base, sent)
		}
	}
	quota, _ := r.sent.Stored.(*corev1.ResourceQuota)
	for _, name := range slices.Sorted(maps.Keys(ledger)) {
		total, hard, shares := ledger.Total(name), quota.Spec.Hard[name], ledger[name]
		if total.Cmp(hard) <= 0 || slices.ContainsFunc(shares, func(share admission.Share) bool { return share.Amount.Cmp(hard) > 0 }) {
			continue
		}
		problem := manifest.Problem{Severity: finding.Error, Rule: finding.Quota, Path: admission.HardField(name), Related: sharesOf(shares, before[name]),
			Message: fmt.Sprintf("ResourceQuota %s limits %s to %s, and the %d objects in namespace %s that count need %s", r.Name, name, &hard, len(shares), r.Destination(), &total)}
		doubt := r.admission.Doubt
		if r.exists && !shares[0].IsPods && (before == nil || total.Cmp(before.Total(name)) <= 0) {
			doubt = "they are in the cluster already"
		}
		for _, share := range shares {
			if doubt == "" && share.IsPods {
				doubt = mutatorOf(r, share.Subject, "Pod")
			}
		}
		problems = append(problems, softened(problem, doubt))
	}
	return problems
}

// sharesOf refers to the few shares that matter most: those that a change made, and then the largest.
func sharesOf(shares, before []admission.Share) (related []manifest.Reference) {
	const most = 5
	was := map[[2]string]map[string]any{}
	for _, share := range before {
		was[[2]string{share.Subject.Kind, share.Subject.Name}] = share.Subject.Resource.Object
	}
	var edited, others []admission.Share
	for _, share := range slices.SortedStableFunc(slices.Values(shares), func(a, b admission.Share) int { return b.Amount.Cmp(a.Amount) }) {
		if s := share.Subject; reflect.DeepEqual(was[[2]string{s.Kind, s.Name}], s.Resource.Object) {
			others = append(others, share)
		} else {
			edited = append(edited, share)
		}
	}
	for _, share := range append(edited, others...)[:min(most, len(shares))] {
		for _, field := range share.Fields {
			related = append(related, share.Subject.Field(field, fmt.Sprintf("%s %s takes %s", share.Subject.Kind, share.Subject.Name, &share.Amount)))
		}
	}
	return related
}
