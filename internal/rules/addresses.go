package rules

import (
	"fmt"
	"net/netip"
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// addresses is the node ports and cluster IPs, each of which a cluster gives to one Service.
var addresses = family{
	check: addressesInUse,
	dependents: func(before, after *deploy.Object) []cluster.Query {
		if slices.Equal(addressKeys(before), addressKeys(after)) {
			return nil
		}
		return []cluster.Query{{Kind: "Service"}}
	},
	reads: func(o *deploy.Object) string { return fmt.Sprint(addressKeys(o)) },
}

// address is what a Service asks for at a field.
type address struct {
	name string
	at   manifest.Path
}

// addressesOf lists each address once, as TCP and UDP may share a node port within a Service.
func addressesOf(o *deploy.Object) (all []address) {
	if o == nil || !o.Is("", "Service") {
		return nil
	}
	add := func(name string, at manifest.Path) {
		if !slices.ContainsFunc(all, func(known address) bool { return known.name == name }) {
			all = append(all, address{name, at})
		}
	}
	addPort := func(value any, at manifest.Path) {
		if port := manifest.Get[int64](value); port > 0 {
			add(fmt.Sprint("node port ", port), at)
		}
	}
	addIP := func(value any, at manifest.Path) {
		if ip, err := netip.ParseAddr(manifest.Get[string](value)); err == nil {
			add("cluster IP "+ip.String(), at)
		}
	}
	spec := manifest.Get[map[string]any](o.Object, "spec")
	if kind := manifest.Get[string](spec, "type"); kind == "NodePort" || kind == "LoadBalancer" {
		for i, port := range manifest.Get[[]any](spec, "ports") {
			addPort(manifest.Get[any](port, "nodePort"), manifest.Keys("spec", "ports").Index(i).Key("nodePort"))
		}
		addPort(spec["healthCheckNodePort"], manifest.Keys("spec", "healthCheckNodePort"))
	}
	addIP(spec["clusterIP"], manifest.Keys("spec", "clusterIP"))
	for i, ip := range manifest.Get[[]any](spec, "clusterIPs") {
		addIP(ip, manifest.Keys("spec", "clusterIPs").Index(i))
	}
	return all
}

func addressKeys(o *deploy.Object) (keys []string) {
	for _, one := range addressesOf(o) {
		keys = append(keys, one.name)
	}
	return keys
}

var byAddress = &cluster.Keyed{Among: cluster.Query{Kind: "Service"}, Keys: addressKeys}

// addressesInUse reports each claim of an address but the first.
func addressesInUse(s *Subject) (problems []manifest.Problem) {
	for _, one := range addressesOf(s.Object) {
		// Two copies of one Service are another rule's.
		first, severity := s.rival(s.Model.FindBy(s.Deployment, cluster.Certain, byAddress, one.name), func(o *deploy.Object) bool {
			return o.Name != s.Name || o.Destination() != s.Destination()
		})
		if first == nil {
			continue
		}
		theirs := addressesOf(first)[slices.Index(addressKeys(first), one.name)]
		problems = append(problems, manifest.Problem{Severity: severity, Rule: finding.AddressInUse, Path: one.at,
			Message: fmt.Sprintf("the Services %s and %s both claim the %s", path.Join(first.Destination(), first.Name), path.Join(s.Destination(), s.Name), one.name),
			Related: []manifest.Reference{first.Field(theirs.at, "the other claim")}})
	}
	return problems
}
