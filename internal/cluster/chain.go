package cluster

import (
	"encoding/json"

	policyv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/admission"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/validate"
)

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
				chain.Bindings = append(chain.Bindings, admission.NewBinding(binding, policy.Object, m.program(policy.Stored), params))
			}
		}
	}
	chain.Namespace = m.namespace(d, key.namespace, written)
	return chain
}

// program is shared by all policies with the same spec.
func (m *Model) program(policy *policyv1.ValidatingAdmissionPolicy) *admission.Program {
	return m.admissions.programs.Get(policy, func() *admission.Program {
		text, _ := json.Marshal(policy.Spec) // it was decoded from JSON
		return m.admissions.programsBySpec.Get(string(text), func() *admission.Program { return admission.NewProgram(policy.Spec) })
	})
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
