package kustomize

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/recipe"
)

// Output is the result of a build.
type Output struct {
	// Resources holds one JSON object each, in the order that `kustomize build` prints them.
	Resources [][]byte
	// Plugins names the kinds of the plugins that were left out.
	Plugins []string
	// Charts holds what the kustomizations' charts gave.
	Charts []helm.Output

	usedOwnSchema bool
}

// Build does what `kustomize build --enable-helm --load-restrictor
// LoadRestrictionsNone` does, but reads only env's tree and downloads.
// Its errors are of type *manifest.Problem.
func Build(target recipe.Kustomize, env helm.Env) (Output, error) {
	aside := schemaStore{}
	output, err := build(target, env, aside)
	// The first build skims a chart's schemas too, so only the second can give a fault in one its line.
	hasOwnChart := slices.ContainsFunc(output.Charts, func(chart helm.Output) bool { return len(chart.Templates) > 0 })
	if len(aside) == 0 && (err == nil || !hasOwnChart) {
		return output, err
	}
	isWhole := err == nil && !output.usedOwnSchema
	for i := 0; i < len(output.Resources) && isWhole; i++ {
		output.Resources[i], isWhole = aside.restore(output.Resources[i])
	}
	if isWhole {
		return output, nil
	}
	return build(target, env, nil)
}

// build sets the schemas of CRDs aside, if it is given a place for them.
func build(target recipe.Kustomize, env helm.Env, aside schemaStore) (Output, error) {
	env.SkimsSchemas = aside != nil
	view := &files{
		FileSystem: filesys.MakeFsInMemory(),
		recipe:     target,
		env:        env,
		mounts:     []*mount{{dir: checkoutDir, tree: env.Tree}},
		generated:  map[string][]byte{},
		aside:      aside,
		isResource: map[string]bool{},
	}
	usualTransport := http.DefaultTransport
	http.DefaultTransport = view
	defer func() {
		http.DefaultTransport = usualTransport
		if view.output.usedOwnSchema {
			openapi.ResetOpenAPI() // or it would outlive this build
		}
	}()

	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(view, path.Join(checkoutDir, target.Dir))
	if err != nil {
		return view.output, view.explain(err)
	}
	for _, resource := range built.Resources() {
		data, err := asJSON(&resource.RNode)
		if err != nil {
			return view.output, view.explain(err)
		}
		view.output.Resources = append(view.output.Resources, data)
	}
	return view.output, nil
}

// asJSON gives what MarshalJSON would, mostly without its detour through YAML text.
func asJSON(resource *kyaml.RNode) ([]byte, error) {
	var object map[string]any
	if changesInPrint(resource.YNode()) || resource.YNode().Decode(&object) != nil {
		return resource.MarshalJSON()
	}
	return json.Marshal(object)
}

// changesInPrint finds a number or the like that a transformer put between the old value's quotes, and so prints as a string.
func changesInPrint(node *kyaml.Node) bool {
	return node.Kind == kyaml.ScalarNode && node.Style != 0 && node.Tag != kyaml.NodeTagString || slices.ContainsFunc(node.Content, changesInPrint)
}
