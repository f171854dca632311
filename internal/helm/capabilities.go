package helm

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

// helmVersion is what templates are told: the Helm that Argo CD 3.3 ships.
const helmVersion = "v3.19.4"

// mostMisses bounds how many absent APIs are noted for one render.
const mostMisses = 128

// capabilities is Helm's .Capabilities, with a list of APIs that notes what it was asked for in vain.
type capabilities struct {
	common.Capabilities
	APIVersions apiVersions
}

// apiVersions has to be a plain list for templates to range over, so the misses go in its spare capacity.
type apiVersions []string

// Has is called by templates.
func (v apiVersions) Has(api string) bool {
	if slices.Contains(v, api) {
		return true
	}
	spare := v[len(v):cap(v)]
	if free := slices.Index(spare, ""); free >= 0 && !slices.Contains(spare, api) {
		spare[free] = api
	}
	return false
}

func (v apiVersions) misses() []string {
	return slices.DeleteFunc(slices.Clone(v[len(v):cap(v)]), func(api string) bool { return api == "" })
}

func (r *renderer) capabilities() (*capabilities, error) {
	given := &capabilities{Capabilities: *common.DefaultCapabilities.Copy()}
	given.HelmVersion.Version = helmVersion
	if own := r.recipe.Cluster.APIVersions; len(own) > 0 {
		given.APIVersions = slices.Clip(slices.Concat(apiVersions(given.Capabilities.APIVersions), own))
	} else {
		given.APIVersions = slices.Grow(slices.Concat(apiVersions(given.Capabilities.APIVersions), r.Cluster.APIVersions), mostMisses)
	}
	if text := cmp.Or(r.recipe.Cluster.KubeVersion, r.Cluster.KubeVersion); text != "" {
		version, err := semver.NewVersion(text)
		if err != nil {
			return nil, broken("", "the Kubernetes version %q is not a version", text)
		}
		given.KubeVersion = common.KubeVersion{Version: "v" + version.String(),
			Major: strconv.FormatUint(version.Major(), 10), Minor: strconv.FormatUint(version.Minor(), 10)}
	}
	return given, nil
}
