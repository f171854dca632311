package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var limitsField = manifest.Keys("spec", "limits")

// invalidDefaults refuses a pod that a default limit has made invalid.
func (c *Chain) invalidDefaults(r *request) []Refusal {
	if len(c.Ranges) == 0 {
		return nil
	}
	for _, one := range r.containers() {
		for _, name := range namesIn(one.Resources.Requests) {
			request, limit := one.Resources.Requests[name], one.Resources.Limits[name]
			by := c.defaultsOf(name)
			if len(by) == 0 || r.isWritten(one.path.Key("resources", "limits", string(name))) {
				continue
			}
			key := core.ResourceName(name)
			pair := core.ResourceRequirements{Requests: core.ResourceList{key: request}, Limits: core.ResourceList{key: limit}}
			if faults := validation.ValidateContainerResourceRequirements(&pair, nil, nil, validation.PodValidationOptions{}); len(faults) > 0 {
				return []Refusal{{Rule: finding.LimitRange, Key: "default limit", Fields: r.amounts([]container{one}, "requests", name), By: by[:1], Doubt: c.doubtOf(name),
					Message: fmt.Sprintf("container %q gets its %s limit from LimitRange %s, which makes the pod invalid: the request of %s %s",
						one.Name, name, by[0].Item.Name, &request, faults[0].Detail)}}
			}
		}
	}
	return nil
}

// defaultsOf returns the fields that give a resource a default limit.
func (c *Chain) defaultsOf(name corev1.ResourceName) (fields []manifest.Reference) {
	for _, limits := range c.Ranges {
		for i, item := range limits.Stored.Spec.Limits {
			if _, isSet := item.Default[name]; isSet && item.Type == corev1.LimitTypeContainer {
				path := limitsField.Index(i).Key("default", string(name))
				if _, steps := path.Follow(limits.Resource.Object); steps < len(path) {
					path = limitsField.Index(i).Key("max", string(name))
				}
				fields = append(fields, limits.Field(path, "the default limit"))
			}
		}
	}
	return fields
}

func (c *Chain) doubtOf(name corev1.ResourceName) string {
	if len(c.defaultsOf(name)) > 1 {
		return "several LimitRanges give a default, and the server may take any"
	}
	return ""
}

func checkLimits(limits *corev1.LimitRange, object runtime.Object) error {
	switch object := object.(type) {
	case *corev1.Pod:
		return limitranger.PodValidateLimitFunc(limits, internalPod(object))
	case *corev1.PersistentVolumeClaim:
		claim := new(core.PersistentVolumeClaim)
		_ = legacyscheme.Scheme.Convert(object, claim, nil) // the scheme converts every claim
		return limitranger.PersistentVolumeClaimValidateLimitFunc(limits, claim)
	}
	return nil
}

func (c *Chain) limits(r *request) (refusals []Refusal) {
	for _, limits := range c.Ranges {
		if checkLimits(limits.Stored, r.object) != nil {
			refusals = append(refusals, c.explainLimits(r, limits))
		}
	}
	return refusals
}

// explainLimits tries each bound alone on each container alone, as the server names neither.
func (c *Chain) explainLimits(r *request, limits Installed[*corev1.LimitRange]) Refusal {
	refusal := Refusal{Rule: finding.LimitRange, Key: "LimitRange " + limits.Name + r.root.String()}
	var reasons []string
	for _, one := range boundsOf(limits.Stored) {
		try := func(object runtime.Object, fields []manifest.Path) {
			err := checkLimits(&corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{one.item}}}, object)
			if err == nil {
				return
			}
			if refusal.Fields = append(refusal.Fields, fields...); len(reasons) == 0 && !r.isWritten(fields[0]) {
				refusal.Doubt = c.doubtOf(one.name)
			}
			if reason := strings.Join(strings.Fields(err.Error()), " "); !slices.Contains(reasons, reason) {
				reasons, refusal.By = append(reasons, reason), append(refusal.By, limits.Field(one.path, "the bound"))
			}
		}
		switch containers := r.containers(); {
		case containers == nil:
			try(r.object, []manifest.Path{r.root.Key("spec", "resources", "requests", string(one.name))})
		case one.item.Type == corev1.LimitTypePod:
			try(r.object, r.amounts(containers, one.bounds, one.name))
		default:
			for _, each := range containers {
				try(each.alone(), r.amounts([]container{each}, one.bounds, one.name))
			}
		}
	}
	refusal.Message = fmt.Sprintf("LimitRange %s refuses %s: %s", limits.Name, r.what(), strings.Join(reasons, "; "))
	return refusal
}

// bound is one number of a LimitRange.
type bound struct {
	item corev1.LimitRangeItem
	name corev1.ResourceName
	path manifest.Path
	// bounds is "limits" or "requests", whichever is likelier to break it.
	bounds string
}

func boundsOf(limits *corev1.LimitRange) (all []bound) {
	for i, item := range limits.Spec.Limits {
		add := func(list corev1.ResourceList, key, bounds string, alone func(corev1.ResourceList) corev1.LimitRangeItem) {
			for _, name := range namesIn(list) {
				one := bound{alone(corev1.ResourceList{name: list[name]}), name, limitsField.Index(i).Key(key, string(name)), bounds}
				one.item.Type = item.Type
				all = append(all, one)
			}
		}
		add(item.Min, "min", "requests", func(list corev1.ResourceList) corev1.LimitRangeItem { return corev1.LimitRangeItem{Min: list} })
		add(item.Max, "max", "limits", func(list corev1.ResourceList) corev1.LimitRangeItem { return corev1.LimitRangeItem{Max: list} })
		add(item.MaxLimitRequestRatio, "maxLimitRequestRatio", "limits", func(list corev1.ResourceList) corev1.LimitRangeItem {
			return corev1.LimitRangeItem{MaxLimitRequestRatio: list}
		})
	}
	return all
}

// what names the request's object in a message.
func (r *request) what() string {
	if r.isMade {
		return fmt.Sprintf("the %s of %s %s", r.plural, r.subject.Kind, r.subject.Name)
	}
	return r.subject.Kind + " " + metadataOf(r.object).GetName()
}
