package rules

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/spelling"
)

var references = family{
	check:      brokenReferences,
	dependents: usersOf,
	reads:      func(o *deploy.Object) string { return fmt.Sprint(usesOf(o)) },
}

func usersOf(before, after *deploy.Object) []cluster.Query {
	either := cmp.Or(after, before)
	isMaker := secretMadeBy(either) != ""
	if !isMaker && (either.Group() != "" || !slices.Contains([]string{"ConfigMap", "Secret", "PersistentVolumeClaim", "Service"}, either.Kind)) {
		return nil
	}
	// A new hash in a name comes with an edit to all that use it.
	if !differs(before, after, func(o *deploy.Object) string {
		return fmt.Sprint(o.Name == o.StableName(), partsOf(o), mayHaveMore(o), secretMadeBy(o))
	}) {
		return nil
	}
	// Routes, Gateways and the API server reach into other namespaces.
	local, distant := podKinds(), []cluster.Query{}
	ingresses, gatewayAPI := cluster.Query{Group: ingressGroup, Kind: "Ingress"}, cluster.Query{Group: schema.GatewayGroup}
	switch {
	case either.Kind == "Service":
		local = []cluster.Query{ingresses, {Group: "apps", Kind: "StatefulSet"}}
		distant = append(distant, gatewayAPI, cluster.Query{Group: admissionGroup}, cluster.Query{Group: apiGroup})
	case either.Kind == "Secret" || isMaker:
		local, distant = append(local, ingresses), append(distant, gatewayAPI)
	}
	if either.Destination() == "" {
		return around(either, append(local, distant...)...)
	}
	return append(around(either, local...), distant...)
}

func brokenReferences(s *Subject) (problems []manifest.Problem) {
	canBeLost := s.Change != nil && s.Change.Base != nil && s.Change.IsReached
	for _, one := range usesOf(s.Object) {
		one.parts = slices.DeleteFunc(slices.Clone(one.parts), func(part located) bool { return part.text() == "" || isFilledLater(part.text()) })
		if len(one.parts) == 0 && !canBeLost {
			continue
		}
		if found := s.named(one.Query); len(found) > 0 {
			problems = append(problems, missingParts(s, one, found)...)
		} else if canBeLost {
			problems = append(problems, stillUsed(s, one)...)
		}
	}
	return problems
}

// missingParts warns only of what every copy lacks, as they may be for different clusters.
func missingParts(s *Subject, one use, copies []*deploy.Object) (problems []manifest.Problem) {
	var have []string
	for _, o := range copies {
		have = append(have, partsOf(o)...)
	}
	rule, noun, list := finding.MissingKey, "key", manifest.Keys("data")
	if one.Kind == "Service" {
		rule, noun, list = finding.MissingPort, "port", manifest.Keys("spec", "ports")
	} else if copies[0].Object["stringData"] != nil {
		list = manifest.Keys("stringData")
	}
	for _, part := range one.parts {
		wanted, o := part.text(), copies[0]
		if slices.Contains(have, wanted) || slices.ContainsFunc(copies, mayHaveMore) || one.Kind == "Secret" && s.mayBeMade(one.Query) {
			continue
		}
		other := list
		if meant := spelling.Closest(wanted, partsOf(o)); meant != "" && rule == finding.MissingKey {
			other = list.Key(meant)
		} else if ports := portsOf(o); len(ports) == 1 && isNumber(wanted) {
			other = ports[0].path.Key("port")
		} else if len(ports) == 1 {
			other = ports[0].path.Key("name")
		}
		related := o.Field(other, fmt.Sprintf("the %ss of %s %s", noun, o.Kind, o.StableName()))
		related.AtKey = rule == finding.MissingKey
		problems = append(problems, manifest.Problem{
			Severity: finding.Warning, Rule: rule, Path: part.path, Cause: causeIn(o, wanted), Related: []manifest.Reference{related},
			Message: fmt.Sprintf("%s %s has no %s %q, which %s %s uses; it has %s", o.Kind, o.StableName(), noun, wanted, s.Kind, s.Name, few(have)),
		})
	}
	return problems
}

var isNumber = regexp.MustCompile(`^\d+$`).MatchString

// partsOf lists the keys of a ConfigMap or Secret, or the numbers and names of a Service's ports.
func partsOf(o *deploy.Object) (parts []string) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		parts = slices.AppendSeq(parts, maps.Keys(manifest.Get[map[string]any](o.Object, field)))
	}
	for _, port := range portsOf(o) {
		parts = append(parts, port.at("port").text(), port.at("name").text())
	}
	slices.Sort(parts)
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// asksForContent matches the labels and annotations by which controllers are asked to add keys.
var asksForContent = regexp.MustCompile(`inject|replicate-from|reflects|autogenerate|secret-generator|service-account\.name`)

// mayHaveMore reports whether an object can have keys or ports in the cluster that it lacks here.
func mayHaveMore(o *deploy.Object) bool {
	for _, field := range []string{"labels", "annotations"} {
		for key := range manifest.Get[map[string]any](o.Object, "metadata", field) {
			if o.Kind != "Service" && asksForContent.MatchString(key) {
				return true
			}
		}
	}
	parts := partsOf(o)
	return len(parts) == 0 || slices.ContainsFunc(parts, isFilledLater) || o.Deployment.Policy.LacksValues || top(o).at("spec", "type").text() == "ExternalName"
}

func stillUsed(s *Subject, one use) []manifest.Problem {
	was := s.lost(one.Query)
	if was == nil && one.Kind == "Secret" {
		was = s.lostMaker(one.Query)
	}
	if was == nil || s.mayBeMade(one.Query) {
		return nil
	}
	what := one.Kind + " " + one.Name
	if was.Kind != one.Kind {
		what = fmt.Sprintf("%s (made by %s %s)", what, was.Kind, was.Name)
	}
	return []manifest.Problem{{
		Severity: finding.Warning, Rule: finding.StillUsed, Path: one.at, Cause: causeIn(was, ""), Related: []manifest.Reference{whereItWas(was)},
		Message: fmt.Sprintf("the change removes %s, which %s %s still uses", what, s.Kind, s.Name),
	}}
}
