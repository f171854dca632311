package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/recent"
)

// A decoded kustomization takes about this much memory: a fixed part, and one for each byte of its text.
const decodedOverhead, decodedPerByte = 1 << 10, 8

// level is a kustomization on the way from the top to the one being read.
type level struct {
	dir string
	// localDir is the nearest folder on that way that is in the checkout.
	localDir string
	// namespace is the one that charts inherit.
	namespace string
	entries   []string
}

// prepare returns a kustomization as kustomize should see it: with Argo CD's
// overrides, with downloads and charts as local entries, and without plugins.
func (f *files) prepare(at *mount, dir string, data []byte) ([]byte, error) {
	full := path.Join(at.dir, dir)
	isTop := len(f.open) == 0
	here := f.enter(at, dir)
	cache := f.env.Cache
	if isTop {
		cache = nil // overrides write into its lists and maps
	}
	before, err := recent.Get(cache, data, func() (*types.Kustomization, int, error) {
		k, err := decode(data)
		return k, decodedOverhead + decodedPerByte*len(data), err
	})
	if err != nil {
		return data, nil //nolint:nilerr // kustomize says what is wrong with it
	}
	k := new(*before)
	if isTop {
		if err := override(k, f.recipe.Overrides); err != nil {
			return nil, err
		}
	}
	here.namespace = cmp.Or(k.Namespace, here.namespace)
	f.output.usedOwnSchema = f.output.usedOwnSchema || len(k.OpenAPI) > 0

	charts := chartsOf(k)
	for i := range charts {
		charts[i].Namespace = cmp.Or(charts[i].Namespace, here.namespace)
	}
	k.HelmCharts = nil
	var failures []error
	for _, list := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		*list = f.keepBuiltins(at, dir, *list, &charts, &k.SecretGenerator)
	}
	if f.recipe.NoPlugins && len(charts) > 0 {
		return nil, chartProblem(charts[0].Name, at == f.mounts[0], errors.New("Flux builds with helmCharts turned off; use a HelmRelease")) //nolint:staticcheck // it is a name
	} else if f.recipe.NoPlugins && len(f.output.Plugins) > 0 {
		plugin := f.output.Plugins[0]
		f.output.Plugins = nil
		return nil, fmt.Errorf("it needs the kustomize plugin %s, and Flux runs none", plugin)
	}
	for _, list := range []*[]string{&k.Resources, &k.Components, &k.Generators, &k.Transformers, &k.Validators} {
		*list = slices.Clone(*list)
		for i, entry := range *list {
			if isRemote(at.tree, dir, entry) {
				mounted, err := f.mountDownload(entry)
				if failures = append(failures, err); err == nil {
					(*list)[i] = relative(full, mounted)
				}
			}
		}
		here.entries = append(here.entries, *list...)
	}
	for _, entry := range k.Resources {
		f.isResource[path.Join(full, entry)] = true
	}
	// A Component runs where a chart generator would: after the other generators, before the transformers.
	for i, chart := range charts {
		resources, err := f.inflate(at, dir, chart)
		if err != nil {
			failures = append(failures, chartProblem(chart.Name, at == f.mounts[0], err))
		}
		k.Components = slices.Insert(k.Components, i, relative(full, f.generateComponent(resources)))
	}
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	if isOverridden := isTop && hasOverrides(f.recipe.Overrides); !isOverridden && sameEntries(before, k) {
		return data, nil
	}
	if k.CheckEmpty() != nil {
		k.MetaData = &types.ObjectMeta{Name: "plugins-only"}
	}
	return json.Marshal(k)
}

func sameEntries(a, b *types.Kustomization) bool {
	return slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Components, b.Components) &&
		slices.Equal(a.Generators, b.Generators) && slices.Equal(a.Transformers, b.Transformers) &&
		slices.Equal(a.Validators, b.Validators)
}

// enter puts a kustomization on the chain. kustomize works depth first, so its
// parent is the last one on the chain that lists it.
func (f *files) enter(at *mount, dir string) *level {
	here := level{dir: path.Join(at.dir, dir)}
	for len(f.open) > 1 && !f.lists(f.open[len(f.open)-1], here.dir) {
		f.open = f.open[:len(f.open)-1]
	}
	if len(f.open) > 0 {
		parent := f.open[len(f.open)-1]
		here.localDir, here.namespace = parent.localDir, parent.namespace
	}
	if at == f.mounts[0] {
		here.localDir = dir
	}
	f.open = append(f.open, here)
	return &f.open[len(f.open)-1]
}

func (f *files) lists(parent level, dir string) bool {
	return slices.ContainsFunc(parent.entries, func(entry string) bool {
		resolved, file, err := f.CleanedAbs(path.Join(parent.dir, entry))
		return err == nil && file == "" && string(resolved) == dir
	})
}

func (f *files) nearestLocalDir() string { return f.open[len(f.open)-1].localDir }

// keepBuiltins drops plugins that are programs, and moves chart generators to charts and ksops generators to secrets.
func (f *files) keepBuiltins(at *mount, dir string, entries []string, charts *[]chartEntry, secrets *[]types.SecretArgs) []string {
	var kept []string
	for _, entry := range entries {
		configs := pluginConfigs(at.tree, dir, entry)
		var builtins []string
		for _, config := range configs {
			if chart, isChart := chartOf(config); isChart {
				*charts = append(*charts, chart)
			} else if !isBuiltin(config) {
				standIns, isWhole := ksopsSecrets(at.tree, dir, config)
				*secrets, f.lacksResources = append(*secrets, standIns...), f.lacksResources || !isWhole
				f.output.Plugins = append(f.output.Plugins, config.Kind)
			} else if inline, err := json.Marshal(config.Object); err == nil {
				builtins = append(builtins, string(inline))
			}
		}
		if len(builtins) == len(configs) {
			builtins = []string{entry}
		}
		kept = append(kept, builtins...)
	}
	return kept
}
