package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/util/version"
)

// helmVersion is what templates are told: the Helm that Argo CD 3.3 ships.
const helmVersion = "v3.19.4"

// helm4Version is what they are told instead under Flux.
const helm4Version = "v4.2.0"

// capabilities is Helm's .Capabilities, with a list of APIs that notes what it was asked for in vain.
type capabilities struct {
	common.Capabilities
	APIVersions apiVersions
}

// apiVersions has to be a plain list, as templates range over it and pass it to list functions.
type apiVersions []string

// absentAPIs collects what the chart being rendered asked for in vain. A list
// has nowhere to keep that, and a process renders one chart at a time.
var absentAPIs = map[string]bool{}

// Has is called by templates.
func (v apiVersions) Has(api string) bool {
	if slices.Contains(v, api) {
		return true
	}
	absentAPIs[api] = true
	return false
}

// absentAPIs lists what templates asked for in vain. It is empty if the recipe has a list of its own, which no CRD can add to.
func (r *renderer) absentAPIs() []string {
	if len(r.recipe.Cluster.APIVersions) > 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(absentAPIs))
}

func (r *renderer) capabilities() (*capabilities, error) {
	given := &capabilities{Capabilities: *common.DefaultCapabilities.Copy()}
	if given.HelmVersion.Version = helmVersion; r.recipe.AsHelm4 {
		given.HelmVersion.Version = helm4Version
	}
	served := r.recipe.Cluster.APIVersions
	if len(served) == 0 {
		served = r.Cluster.APIVersions
	}
	given.APIVersions = slices.Concat(apiVersions(given.Capabilities.APIVersions), served)
	clear(absentAPIs)
	if text := cmp.Or(r.recipe.Cluster.KubeVersion, r.Cluster.KubeVersion); text != "" {
		parsed, err := version.ParseGeneric(text)
		if err != nil {
			return nil, broken("", "the Kubernetes version %q is not a version", text)
		}
		if r.recipe.AsArgoCD && r.recipe.Cluster.KubeVersion == "" {
			parsed = version.MajorMinor(parsed.Major(), parsed.Minor())
		}
		given.KubeVersion = common.KubeVersion{Version: "v" + parsed.String(), Major: fmt.Sprint(parsed.Major()), Minor: fmt.Sprint(parsed.Minor())}
	}
	return given, nil
}
