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
	"github.com/kubevet/kubevet/internal/schema"
)

var listeners = family{
	check: missingListeners,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		if changed(before, after, schema.GatewayGroup, "Gateway", "spec", "listeners") == nil {
			return nil
		}
		return []cluster.Query{{Group: schema.GatewayGroup}}
	},
}

func missingListeners(route *Subject) []manifest.Problem {
	if route.Group() != schema.GatewayGroup || !strings.HasSuffix(route.Kind, "Route") {
		return nil
	}
	var problems []manifest.Problem
	for i, parent := range manifest.Get[[]any](route.Resource.Object, "spec", "parentRefs") {
		name, section := manifest.Get[string](parent, "name"), manifest.Get[string](parent, "sectionName")
		if name == "" || section == "" || cmp.Or(manifest.Get[string](parent, "kind"), "Gateway") != "Gateway" || isFilledLater(section) {
			continue
		}
		gateways := gatewaysNamed(route, cmp.Or(manifest.Get[string](parent, "namespace"), route.Destination()), name)
		var names []string
		for _, gateway := range gateways {
			for _, listener := range manifest.Get[[]any](gateway.Object, "spec", "listeners") {
				names = append(names, manifest.Get[string](listener, "name"))
			}
		}
		if len(names) > 0 && !slices.Contains(names, section) && !slices.ContainsFunc(names, isFilledLater) {
			problems = append(problems, manifest.Problem{
				Severity: finding.Warning, Rule: finding.MissingListener, Path: manifest.Keys("spec", "parentRefs").Index(i).Key("sectionName"),
				Message: fmt.Sprintf("Gateway %s has no listener %q; it has %s", name, section, few(names)),
				Related: []manifest.Reference{gateways[0].Field(manifest.Keys("spec", "listeners"), "the Gateway's listeners")},
			})
		}
	}
	return problems
}

// gatewaysNamed finds the nearest Gateways of a name. A namespace that is not known matches any.
func gatewaysNamed(route *Subject, namespace, name string) []*deploy.Object {
	for reach := range cluster.Anywhere {
		gateways := route.Model.Find(route.Deployment, reach, cluster.Query{Group: schema.GatewayGroup, Kind: "Gateway", Name: name})
		gateways = slices.DeleteFunc(gateways, func(gateway *deploy.Object) bool {
			return namespace != "" && gateway.Destination() != "" && gateway.Destination() != namespace
		})
		if len(gateways) > 0 {
			return gateways
		}
	}
	return nil
}
