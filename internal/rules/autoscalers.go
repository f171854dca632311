package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var autoscalers = family{
	check: missingScaleTarget,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		if either := cmp.Or(after, before); (before == nil || after == nil) && isScalable(either.Group(), either.Kind) {
			return around(either, autoscalerKinds()...)
		}
		return nil
	},
	reads: func(o *deploy.Object) string { return fmt.Sprint(scaleTarget(o).value) },
}

func autoscalerKinds() []cluster.Query {
	return []cluster.Query{
		{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}, {Group: "autoscaling.k8s.io", Kind: "VerticalPodAutoscaler"}, {Group: "keda.sh", Kind: "ScaledObject"},
	}
}

func isScalable(group, kind string) bool {
	return group == "apps" || group == "argoproj.io" && kind == "Rollout"
}

func scaleTarget(o *deploy.Object) located {
	switch {
	case !slices.ContainsFunc(autoscalerKinds(), func(q cluster.Query) bool { return q.Matches(o) }):
		return located{}
	case o.Kind == "VerticalPodAutoscaler":
		return top(o).at("spec", "targetRef")
	}
	return top(o).at("spec", "scaleTargetRef")
}

func missingScaleTarget(s *Subject) []manifest.Problem {
	target := scaleTarget(s.Object)
	group, _, _ := strings.Cut(cmp.Or(target.at("apiVersion").text(), "apps"), "/")
	q := cluster.Query{Group: group, Kind: cmp.Or(target.at("kind").text(), "Deployment"), Namespace: s.Destination(), Name: target.at("name").text()}
	if q.Name == "" || isFilledLater(q.Name) || !isScalable(q.Group, q.Kind) || len(s.named(q)) > 0 {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Warning, Rule: finding.MissingScaleTarget, Path: target.path.Key("name")}
	if was := s.lost(q); was != nil {
		problem.Message = fmt.Sprintf("the change removes %s %s, which %s %s scales", q.Kind, q.Name, s.Kind, s.Name)
		problem.Cause, problem.Related = causeIn(was, ""), []manifest.Reference{whereItWas(was)}
		return []manifest.Problem{problem}
	}
	// With no workload beside it, the autoscaler was written for one that something else makes.
	var others []*deploy.Object
	for _, kind := range []cluster.Query{{Group: "apps"}, {Group: "argoproj.io", Kind: "Rollout"}} {
		kind.Namespace = q.Namespace
		others = append(others, s.beside(kind)...)
	}
	if len(others) == 0 || !s.lacks(q) || s.mayBeOperated(q.Name) {
		return nil
	}
	var names []string
	for _, o := range others {
		names = append(names, o.Kind+" "+o.Name)
	}
	problem.Message = fmt.Sprintf("%s %s scales %s %s, which nothing deploys; the target has %s", s.Kind, s.Name, q.Kind, q.Name, few(names))
	problem.Related = []manifest.Reference{others[0].Field(nameField, names[0])}
	return []manifest.Problem{problem}
}

// mayBeOperated reports whether a workload's name could come from a custom resource, as operators put the one into the other.
func (s *Subject) mayBeOperated(name string) bool {
	return slices.ContainsFunc(s.anyOther(cluster.Query{Namespace: s.Destination()}), func(o *deploy.Object) bool {
		isBystander := scaleTarget(o).value != nil || isScalable(o.Group(), o.Kind) || strings.HasSuffix(o.Kind, "Monitor") || secretMadeBy(o) != ""
		return isCustom(o) && !isBystander && strings.Contains(name, o.Name)
	})
}
