package rules

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/spelling"
)

const monitoringGroup = "monitoring.coreos.com"

var selectors = family{
	check:      func(s *Subject) []manifest.Problem { return append(brokenSelector(s), missingProbePorts(s)...) },
	dependents: selectorsOf,
}

func selectorsOf(before, after *deploy.Object) []cluster.Query {
	either, q := cmp.Or(after, before), cluster.Query{Kind: "Service"}
	if either.Is("", "Service") {
		q = cluster.Query{Group: monitoringGroup, Kind: "ServiceMonitor"}
	} else if podSpec(either).value == nil {
		return nil
	}
	differsBut := func(keys ...string) bool {
		return differs(before, after, func(o *deploy.Object) string {
			labels, _ := cluster.LabelsOf(o)
			labels = maps.Clone(labels)
			maps.DeleteFunc(labels, func(key string, _ any) bool { return slices.Contains(keys, key) })
			return fmt.Sprint(labels, portNames(o), mayGainPorts(o))
		})
	}
	var queries []cluster.Query
	// No other target selects by the labels that change with every release of a chart.
	if differsBut("helm.sh/chart", "chart", "app.kubernetes.io/version") {
		queries = around(either, q)
	}
	if q.Home = either.Deployment.Home(); differsBut() {
		queries = append(queries, q)
	}
	return queries
}

// selection is how a Service picks pods, or a ServiceMonitor picks Services.
type selection struct {
	selector located
	labels   map[string]any
	kinds    []cluster.Query
	noun     string
	// namespace is where it looks first, and looksFurther says that it looks in others too.
	namespace    string
	looksFurther bool
	// ports are the names that what it picks must have.
	ports []located
}

func selectionOf(o *deploy.Object) (one selection) {
	spec := top(o).at("spec")
	switch one.namespace = o.Destination(); {
	case o.Is("", "Service") && spec.at("type").text() != "ExternalName":
		one.selector, one.kinds, one.noun = spec.at("selector"), podKinds(), "pod"
		for _, port := range spec.items("ports") {
			one.ports = append(one.ports, port.at("targetPort"))
		}
	case o.Is(monitoringGroup, "ServiceMonitor") && len(spec.items("selector", "matchExpressions")) == 0:
		one.selector, one.kinds, one.noun = spec.at("selector", "matchLabels"), []cluster.Query{{Kind: "Service"}}, "Service"
		for _, endpoint := range spec.items("endpoints") {
			one.ports = append(one.ports, endpoint.at("port"))
		}
		names := spec.items("namespaceSelector", "matchNames")
		if one.looksFurther = len(names) > 1 || manifest.Get[bool](spec.value, "namespaceSelector", "any"); len(names) == 1 {
			one.namespace = names[0].text()
		}
	}
	one.labels = manifest.Get[map[string]any](one.selector.value)
	one.ports = slices.DeleteFunc(one.ports, func(port located) bool { return !isPortName(port) })
	return one
}

func isPortName(port located) bool {
	return port.text() != "" && !isNumber(port.text()) && !isFilledLater(port.text())
}

func labelList(labels map[string]any) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, fmt.Sprint(key, "=", labels[key]))
	}
	return strings.Join(pairs, ",")
}

// find returns the objects of the selection's kinds that a lookup gives, as soon as enough is true of them.
func (one selection) find(lookup func(cluster.Query) []*deploy.Object, q cluster.Query, enough func([]*deploy.Object) bool) (found []*deploy.Object) {
	for _, kind := range one.kinds {
		q.Group, q.Kind = kind.Group, kind.Kind
		if found = append(found, lookup(q)...); len(found) > 0 && enough != nil && enough(found) {
			break
		}
	}
	return found
}

func (one selection) missingPorts(picked []*deploy.Object) []located {
	return slices.DeleteFunc(slices.Clone(one.ports), func(port located) bool {
		return slices.ContainsFunc(picked, func(o *deploy.Object) bool {
			names := portNames(o)
			return slices.Contains(names, port.text()) || slices.ContainsFunc(names, isFilledLater) || mayGainPorts(o)
		})
	})
}

func brokenSelector(s *Subject) (problems []manifest.Problem) {
	one := selectionOf(s.Object)
	wanted := cluster.Query{Namespace: one.namespace, Labels: labelList(one.labels)}
	if wanted.Labels == "" || isFilledLater(wanted.Labels) || s.Deployment.Policy.LacksValues {
		return nil
	}
	isServed := func(picked []*deploy.Object) bool { return len(picked) > 0 && len(one.missingPorts(picked)) == 0 }
	picked := one.find(s.beside, wanted, isServed)
	if isServed(picked) {
		return nil
	}
	var meant *deploy.Object
	if len(picked) == 0 {
		if meant = one.meant(s); meant == nil {
			return nil
		}
	}
	if one.looksFurther {
		wanted.Namespace = ""
	}
	elsewhere := one.find(s.anyOther, wanted, nil)
	if meant != nil && len(elsewhere) == 0 {
		return []manifest.Problem{one.mismatch(s, meant)}
	} else if meant != nil {
		return nil
	}
	for _, port := range one.missingPorts(append(elsewhere, picked...)) {
		o := picked[0]
		problems = append(problems, missingNamedPort(s, port, o, o.Kind+" "+o.Name, portsOf(o)))
	}
	return problems
}

// meant returns the object beside the subject that a selector which picks nothing was written for.
// Operators make pods and Services too, so to stand beside the selector is not enough.
func (one selection) meant(s *Subject) *deploy.Object {
	beside := func(name string) []*deploy.Object {
		return slices.DeleteFunc(one.find(s.beside, cluster.Query{Namespace: one.namespace, Name: name}, nil), hasOpenLabels)
	}
	for _, was := range s.pickedBefore() {
		if still := beside(was.Name); len(still) > 0 {
			return still[0]
		}
	}
	candidates := beside(s.Name)
	if len(candidates) == 0 {
		candidates = one.find(s.beside, cluster.Query{Namespace: one.namespace, Most: 2}, nil)
		if len(candidates) != 1 || hasOpenLabels(candidates[0]) || !one.isTypoOf(candidates[0]) {
			return nil
		}
	}
	labels, _ := cluster.LabelsOf(candidates[0])
	for key := range one.labels {
		if labels[key] == nil && runtimeLabel.MatchString(key) {
			return nil
		}
	}
	return candidates[0]
}

func hasOpenLabels(o *deploy.Object) bool {
	labels, _ := cluster.LabelsOf(o)
	return isFilledLater(labelList(labels))
}

// runtimeLabel matches the labels that controllers give to running pods.
var runtimeLabel = regexp.MustCompile(`(pod-name|pod-index|job-name|-hash|leader|active|role)$`)

// isTypoOf reports whether each of the selector's labels is at most one typo away from one of an object's.
func (one selection) isTypoOf(o *deploy.Object) bool {
	labels, _ := cluster.LabelsOf(o)
	have := strings.Split(labelList(labels), ",")
	return !slices.ContainsFunc(strings.Split(labelList(one.labels), ","), func(wanted string) bool {
		return !slices.ContainsFunc(have, func(label string) bool { return spelling.Distance(wanted, label) <= 1 })
	})
}

// pickedBefore returns what the subject's selector picked beside it before the change.
func (s *Subject) pickedBefore() []*deploy.Object {
	before := s.Before()
	if before == nil {
		return nil
	}
	old, earlier := selectionOf(before), Subject{Object: before, Model: s.Change.Base}
	if len(old.labels) == 0 {
		return nil
	}
	return old.find(earlier.beside, cluster.Query{Namespace: old.namespace, Labels: labelList(old.labels)}, nil)
}

func (one selection) mismatch(s *Subject, meant *deploy.Object) manifest.Problem {
	labels, path := cluster.LabelsOf(meant)
	keys := slices.Sorted(maps.Keys(one.labels))
	key := keys[max(0, slices.IndexFunc(keys, func(key string) bool { return labels[key] != one.labels[key] }))]
	has := "has no such label"
	if value, isSet := labels[key]; isSet {
		has, path = fmt.Sprintf("has %s=%v", key, value), path.Key(key)
	}
	return manifest.Problem{
		Severity: finding.Warning, Rule: finding.SelectorMismatch, Path: one.selector.path.Key(key), Cause: causeIn(meant, fmt.Sprint(key, "=", one.labels[key])),
		Message: fmt.Sprintf("%s %s selects no %s: it asks for %s=%v, and %s %s %s", s.Kind, s.Name, one.noun, key, one.labels[key], meant.Kind, meant.Name, has),
		Related: []manifest.Reference{meant.Field(path, fmt.Sprintf("the labels of %s %s", meant.Kind, meant.Name))},
	}
}
