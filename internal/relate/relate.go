// Package relate makes the few checks between resources that are reliably right.
//
// A resource can offer something (a project, listeners, a Pod Security level)
// or refer to it. Both sides are also described as words that their source
// files must hold, so that a partial run can tell which other targets matter.
package relate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate"
)

const (
	argoGroup    = "argoproj.io"
	gatewayGroup = "gateway.networking.k8s.io"
)

// The words by which files that offer something are found.
const (
	ProjectWord  = "AppProject"
	GatewayWord  = "gatewayClassName"
	SecurityWord = "pod-security.kubernetes.io/enforce"
)

// Facts is what the repository's resources offer. Fill it first; after that it is safe to share.
type Facts struct {
	projects map[string]bool
	gateways map[string][]gateway
	// namespaces holds the labels of each copy of a Namespace.
	namespaces map[string][]map[string]string
}

type gateway struct {
	namespace string
	listeners []string
}

// NewFacts returns facts that hold nothing.
func NewFacts() *Facts {
	return &Facts{projects: map[string]bool{}, gateways: map[string][]gateway{}, namespaces: map[string][]map[string]string{}}
}

// Add learns from a resource that lands in namespace.
func (f *Facts) Add(r *manifest.Resource, namespace string) {
	switch {
	case r.Is(argoGroup, "AppProject"):
		f.projects[r.Name] = true
	case r.Is(gatewayGroup, "Gateway"):
		f.gateways[r.Name] = append(f.gateways[r.Name], gateway{namespace, listenersOf(r)})
	default:
		if labels := enforcedBy(r); labels != nil {
			f.namespaces[r.Name] = append(f.namespaces[r.Name], labels)
		}
	}
}

func listenersOf(gateway *manifest.Resource) []string {
	var names []string
	for _, listener := range manifest.Get[[]any](gateway.Object, "spec", "listeners") {
		names = append(names, manifest.Get[string](listener, "name"))
	}
	return names
}

// enforcedBy returns the Pod Security labels of a Namespace that enforces a level, and nil for anything else.
func enforcedBy(r *manifest.Resource) map[string]string {
	if !r.Is("", "Namespace") || manifest.Get[string](r.Object, "metadata", "labels", SecurityWord) == "" {
		return nil
	}
	labels := map[string]string{}
	for key, value := range manifest.Get[map[string]any](r.Object, "metadata", "labels") {
		if strings.HasPrefix(key, SecurityWord) {
			labels[key] = fmt.Sprint(value)
		}
	}
	return labels
}

// Needs returns the word for what a resource refers to, or "".
func Needs(r *manifest.Resource) string {
	switch group := r.Group(); {
	case r.Is(argoGroup, "Application") || r.Is(argoGroup, "ApplicationSet"):
		return ProjectWord
	case group == gatewayGroup && strings.HasSuffix(r.Kind, "Route"):
		return GatewayWord
	case group == "apps" || group == "batch" || r.Is("", "Pod") || r.Is("", "PodTemplate") || r.Is("", "ReplicationController"):
		return SecurityWord
	}
	return ""
}

// Offers returns a word that stands in the sources of whatever refers to the
// resource, or "", and as text all that these can learn from it.
func Offers(r *manifest.Resource) (word, content string) {
	switch {
	case r.Is(argoGroup, "AppProject"):
		return argoGroup, r.Name
	case r.Is(gatewayGroup, "Gateway"):
		return "sectionName", fmt.Sprint(r.Name, listenersOf(r))
	case enforcedBy(r) != nil:
		return r.Name, fmt.Sprint(r.Name, enforcedBy(r))
	}
	return "", ""
}

// Check returns the warnings for a resource that lands in namespace.
func (f *Facts) Check(r *manifest.Resource, namespace string, validator *validate.Validator) []manifest.Problem {
	switch Needs(r) {
	case ProjectWord:
		return f.checkProject(r)
	case GatewayWord:
		return f.checkListeners(r, namespace)
	case SecurityWord:
		return f.checkSecurity(r, namespace, validator)
	}
	return nil
}

func (f *Facts) checkProject(r *manifest.Resource) []manifest.Problem {
	path := manifest.Keys("spec", "project")
	if r.Kind == "ApplicationSet" {
		path = manifest.Keys("spec", "template", "spec", "project")
	}
	value, _ := path.Follow(r.Object)
	name, _ := value.(string)
	// With no project in the repository, they are kept somewhere else.
	if len(f.projects) == 0 || f.projects[name] || name == "" || name == "default" || isFilledLater(name) {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Warning, Rule: finding.MissingProject, Path: path,
		Message: fmt.Sprintf("the repository has no AppProject %q; it has %s", name, few(slices.Sorted(maps.Keys(f.projects))))}}
}

func (f *Facts) checkListeners(route *manifest.Resource, namespace string) []manifest.Problem {
	var problems []manifest.Problem
	for i, parent := range manifest.Get[[]any](route.Object, "spec", "parentRefs") {
		name, section := manifest.Get[string](parent, "name"), manifest.Get[string](parent, "sectionName")
		if kind := manifest.Get[string](parent, "kind"); section == "" || kind != "" && kind != "Gateway" || isFilledLater(section) {
			continue
		}
		wanted := namespace
		if named := manifest.Get[string](parent, "namespace"); named != "" {
			wanted = named
		}
		var listeners []string
		for _, known := range f.gateways[name] {
			if known.namespace == wanted || known.namespace == "" || wanted == "" {
				listeners = append(listeners, known.listeners...)
			}
		}
		if slices.Sort(listeners); len(listeners) > 0 && !slices.Contains(listeners, section) && !slices.ContainsFunc(listeners, isFilledLater) {
			problems = append(problems, manifest.Problem{
				Severity: finding.Warning, Rule: finding.MissingListener, Path: manifest.Keys("spec", "parentRefs").Index(i).Key("sectionName"),
				Message: fmt.Sprintf("Gateway %s has no listener %q; it has %s", name, section, few(slices.Compact(listeners))),
			})
		}
	}
	return problems
}

// checkSecurity warns only of what every copy of the Namespace would refuse, as they may be for different clusters.
func (f *Facts) checkSecurity(r *manifest.Resource, namespace string, validator *validate.Validator) []manifest.Problem {
	var fewest []manifest.Problem
	for i, labels := range f.namespaces[namespace] {
		if i > 0 && maps.Equal(labels, f.namespaces[namespace][i-1]) {
			continue
		}
		if problems := validator.PodSecurity(r, labels); i == 0 || len(problems) < len(fewest) {
			fewest = problems
		}
	}
	return fewest
}

func isFilledLater(text string) bool { return strings.ContainsAny(text, "{$<") }

func few(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
