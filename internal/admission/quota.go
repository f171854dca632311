package admission

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Quota is a ResourceQuota of the repository.
type Quota = Installed[*corev1.ResourceQuota]

func (r *request) evaluator() quota.Evaluator {
	var alias corev1.ResourceName
	switch r.resource().GroupResource().String() {
	case "pods":
		return evaluators.NewPodEvaluator(nil, clock.RealClock{})
	case "services":
		return evaluators.NewServiceEvaluator(nil)
	case "persistentvolumeclaims":
		return evaluators.NewPersistentVolumeClaimEvaluator(nil)
	case "configmaps", "secrets", "replicationcontrollers", "resourcequotas":
		alias = corev1.ResourceName(r.plural)
	}
	return generic.NewObjectCountEvaluator(r.resource().GroupResource(), nil, alias)
}

// usage returns what some copies of an object take of a quota, and whether the quota covers the object at all.
func (r *request) usage(q Quota, object runtime.Object, copies int64) (usage corev1.ResourceList, isCovered bool) {
	// The evaluators read the status, which a controller copies from the spec.
	active := &corev1.ResourceQuota{Spec: q.Stored.Spec, Status: corev1.ResourceQuotaStatus{Hard: q.Stored.Spec.Hard}}
	evaluator := r.evaluator()
	if isCovered, _ = evaluator.Matches(active, object); !isCovered || metadataOf(object).GetNamespace() == "" {
		return nil, false
	}
	all, _ := evaluator.Usage(object) // it fails only for an object of another kind
	usage = quota.RemoveZeros(quota.Mask(all, namesIn(q.Stored.Spec.Hard)))
	for name, amount := range usage {
		amount = amount.DeepCopy() // a fraction shares its digits with the object
		amount.Mul(copies)
		usage[name] = amount
	}
	return usage, true
}

// exceeded returns the resources of which a quota allows less.
func exceeded(q Quota, usage corev1.ResourceList) []corev1.ResourceName {
	_, names := quota.LessThanOrEqual(usage, q.Stored.Spec.Hard)
	slices.Sort(names)
	return names
}

// HardField is where a quota limits a resource.
func HardField(name corev1.ResourceName) manifest.Path {
	return manifest.Keys("spec", "hard", string(name))
}

// quotas refuses what no quota could admit even in an empty namespace.
func (c *Chain) quotas(r *request) (refusals []Refusal) {
	for _, q := range c.Quotas {
		usage, isCovered := r.usage(q, r.object, r.copies)
		if !isCovered {
			continue
		}
		refusal := Refusal{Rule: finding.Quota, Key: "ResourceQuota " + q.Name + r.root.String()}
		required := r.evaluator().MatchingResources(namesIn(q.Stored.Spec.Hard))
		if err := r.evaluator().Constraints(required, r.object); err != nil {
			refusal.Message = fmt.Sprintf("ResourceQuota %s refuses %s: %v", q.Name, r.what(), err)
			for _, name := range required {
				for _, one := range r.containers() {
					if r.evaluator().Constraints([]corev1.ResourceName{name}, one.alone()) != nil && refusal.By == nil {
						list, amount := splitName(name)
						refusal.Fields = []manifest.Path{one.path.Key("resources", list, string(amount))}
						refusal.By = []manifest.Reference{q.Field(HardField(name), "the quota")}
					}
				}
			}
			refusals = append(refusals, refusal)
			continue
		}
		var reasons []string
		for _, name := range exceeded(q, usage) {
			amount, hard := usage[name], q.Stored.Spec.Hard[name]
			if r.old != nil { // an update is charged only for what it adds
				if had, _ := r.usage(q, r.old, 1); amount.Cmp(had[name]) <= 0 {
					continue
				}
			}
			single, _ := r.usage(q, r.object, 1)
			refusal.Fields = append(refusal.Fields, r.fieldsUsing(name, hard.Cmp(single[name]) >= 0)...)
			refusal.By = append(refusal.By, q.Field(HardField(name), "the quota"))
			reasons = append(reasons, fmt.Sprintf("%s would be %s, and the limit is %s", name, &amount, &hard))
		}
		if reasons != nil {
			refusal.Message = fmt.Sprintf("ResourceQuota %s has no room for %s: %s", q.Name, r.what(), strings.Join(reasons, "; "))
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

// splitName turns a quota's name for a resource into a container's.
func splitName(name corev1.ResourceName) (list string, amount corev1.ResourceName) {
	if rest, isLimit := strings.CutPrefix(string(name), "limits."); isLimit {
		return "limits", corev1.ResourceName(rest)
	}
	return "requests", corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))
}

// fieldsUsing returns the fields that decide how much of a resource the request takes. blamesCount puts the replicas first.
func (r *request) fieldsUsing(name corev1.ResourceName, blamesCount bool) (fields []manifest.Path) {
	switch text := string(name); {
	case name == corev1.ResourcePods || strings.HasPrefix(text, "count/"):
	case r.containers() != nil:
		list, amount := splitName(name)
		fields = r.amounts(r.containers(), list, amount)
	case strings.HasSuffix(text, string(corev1.ResourceRequestsStorage)):
		fields = []manifest.Path{r.root.Key("spec", "resources", "requests", "storage")}
	case strings.Contains(text, ".storageclass."):
		fields = []manifest.Path{r.root.Key("spec", "storageClassName")}
	case strings.HasPrefix(text, "services."):
		fields = []manifest.Path{manifest.Keys("spec", "type")}
	}
	if replicas := manifest.Keys("spec", "replicas"); r.isMade && r.isWritten(replicas) {
		if blamesCount {
			return append([]manifest.Path{replicas}, fields...)
		}
		fields = append(fields, replicas)
	}
	if fields == nil {
		return []manifest.Path{manifest.Keys("metadata", "name")}
	}
	return fields
}

// Share is what one object, or what is made of it, takes of one resource for as long as it is deployed.
type Share struct {
	Subject *Subject
	Amount  resource.Quantity
	Fields  []manifest.Path
	// IsPods says that pods take it, which are admitted anew whenever they are replaced.
	IsPods bool
}

// Ledger holds the shares of each resource of a quota.
type Ledger map[corev1.ResourceName][]Share

// Ledger adds up what the subjects take of a quota.
func (c *Chain) Ledger(ctx context.Context, q Quota, subjects []*Subject) Ledger {
	ledger := Ledger{}
	for _, s := range subjects {
		for _, r := range c.requests(ctx, s) {
			if usage, _ := r.usage(q, r.object, r.copies); !r.isBrief {
				for name, amount := range usage {
					ledger[name] = append(ledger[name], Share{s, amount, r.fieldsUsing(name, true), r.plural == "pods"})
				}
			}
		}
	}
	return ledger
}

// Total is the sum of a resource's shares.
func (l Ledger) Total(name corev1.ResourceName) (total resource.Quantity) {
	for _, share := range l[name] {
		total.Add(share.Amount)
	}
	return total
}

// Surge refuses a Deployment's update that may stop no old pod before a new one runs, for which the quota has no room.
// old is the Deployment before, in its own chain, and ledger what all objects take after.
func (c *Chain) Surge(ctx context.Context, s *Subject, before *Chain, old *Subject, q Quota, ledger func() Ledger) []Refusal {
	now, _ := s.Stored.(*appsv1.Deployment)
	was, _ := old.Stored.(*appsv1.Deployment)
	if now == nil || was == nil || now.Spec.Paused || now.Spec.Strategy.RollingUpdate == nil || reflect.DeepEqual(now.Spec.Template, was.Spec.Template) {
		return nil
	}
	replicas, rolling := int(*now.Spec.Replicas), now.Spec.Strategy.RollingUpdate
	kept := int64(min(replicas, int(*was.Spec.Replicas)))
	surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, replicas, true) // validation refuses what does not parse
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	if unavailable > 0 || surge == 0 || kept == 0 {
		return nil
	}
	last := func(all []*request) *request { return all[len(all)-1] }
	pods, oldPods := last(c.requests(ctx, s)), last(before.requests(ctx, old))
	needed, _ := pods.usage(q, pods.object, 1)
	held, _ := oldPods.usage(q, oldPods.object, kept)
	final, _ := pods.usage(q, pods.object, pods.copies)
	for _, name := range namesIn(needed) {
		used, hard := ledger().Total(name), q.Stored.Spec.Hard[name]
		if used.Cmp(hard) > 0 {
			return nil // it does not fit after the update either, which is a finding of its own
		}
		used.Sub(final[name])
		used.Add(held[name])
		peak, more := used.DeepCopy(), needed[name]
		if peak.Add(more); peak.Cmp(hard) > 0 {
			template, _ := s.PodTemplate()
			return []Refusal{{Rule: finding.Quota, Key: "surge " + q.Name, Kind: "Pod", IsMade: true, By: []manifest.Reference{q.Field(HardField(name), "the quota")},
				Fields: []manifest.Path{firstChange(old.Resource.Object, s.Resource.Object, template)},
				Message: fmt.Sprintf("the rolling update of Deployment %s cannot start: its first new pod takes %s of %s, and %s of the %s that ResourceQuota %s allows is in use; raise the quota, or set maxUnavailable to 1",
					s.Name, &more, name, &used, &hard, q.Name)}}
		}
	}
	return nil
}

// firstChange follows a path down to the first written value that differs.
func firstChange(old, object map[string]any, path manifest.Path) manifest.Path {
	var children []manifest.Path
	switch value, _ := path.Follow(object); value := value.(type) {
	case map[string]any:
		for key := range value {
			children = append(children, path.Key(key))
		}
		slices.SortFunc(children, func(a, b manifest.Path) int { return strings.Compare(a.String(), b.String()) })
	case []any:
		for i := range value {
			children = append(children, path.Index(i))
		}
	}
	for _, child := range children {
		was, _ := child.Follow(old)
		if is, _ := child.Follow(object); !reflect.DeepEqual(was, is) {
			return firstChange(old, object, child)
		}
	}
	return path
}
