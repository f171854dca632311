package discover

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// looseFile guesses whether a file that nothing includes is meant to be applied as it stands.
func (l *layout) looseFile(name string) *deploy.Deployment {
	d := file(name, "a manifest that nothing includes")
	switch _, _, err := l.index.Tree.Resolve(name); {
	case l.isBesideKustomization(name):
		d.IsFragment, d.Why = true, "a file that the kustomization above it does not list"
	case l.chartAbove(name) != "" && l.chartAbove(name) != ".":
		d.IsFragment, d.Why = true, "a file in a chart's folder that is no template"
	case isScaffolding(name) || isPatch(l.index.Text(name)):
		d.IsFragment, d.Why = true, "a template or a patch that nothing uses"
	case errors.Is(err, fs.ErrNotExist):
		d.IsFragment, d.Why = true, "a link to nothing"
	}
	return d
}

// markPassedOver makes fragments of the loose files that an Application leaves out of its folder.
// One that deploys others is not among them, as a bootstrap often leaves itself out.
func (s *Snapshot) markPassedOver() {
	isPassedOver := map[string]bool{}
	for _, d := range s.Deployments {
		for _, link := range s.Links[d] {
			for _, name := range link.PassedOver {
				isPassedOver[name] = true
			}
		}
	}
	for _, d := range s.Deployments {
		if d.IsLoose() && isPassedOver[d.Path] && len(s.Links[d]) == 0 {
			d.IsFragment, d.Why = true, "a file that an Application's include or exclude leaves out"
		}
	}
}

// isBesideKustomization reports whether a file lies where a kustomization keeps its patches:
// in its folder, in one named for them or, unless that is the whole repository, one folder down.
func (l *layout) isBesideKustomization(name string) bool {
	home, dir := nearest(l.isKustomization, name), path.Dir(name)
	return home == dir || home != "" && (home != "." && home == path.Dir(dir) || strings.Contains(strings.TrimPrefix(name, home+"/"), "patch"))
}

// isPatch reports whether a resource in the text has a strategic merge directive among its own fields.
func isPatch(text []byte) bool {
	return bytes.Contains(text, []byte("$patch")) && slices.ContainsFunc(manifest.Parse(text), func(document manifest.Document) bool {
		return slices.ContainsFunc(document.Resources(), func(r *manifest.Resource) bool {
			// What deploys others may carry patches for them.
			return r.Object["$patch"] != nil || !argocd.Deploys(r) && !strings.HasSuffix(r.Group(), flux.GroupSuffix) && hasDirective(r.Object)
		})
	})
}

func hasDirective(value any) bool {
	fields := manifest.Get[map[string]any](value)
	return fields["$patch"] != nil || slices.ContainsFunc(slices.AppendSeq(slices.Clone(manifest.Get[[]any](value)), maps.Values(fields)), hasDirective)
}

// isScaffolding recognises the folders and files in which people keep manifests to be filled in.
func isScaffolding(name string) bool {
	for part := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r == '/' || r == '.' }) {
		switch strings.TrimLeft(part, "_") {
		case "template", "templates", "tmpl", "skeleton", "scaffold", "scaffolding", "boilerplate":
			return true
		}
	}
	return strings.Contains(name, "{{")
}

// KustomizationBeside returns the kustomization that would be expected to list a file: the one
// in its folder or, unless that is the whole repository, one folder up. A template or an example has none.
func KustomizationBeside(index *inputs.Index, name string) string {
	dir := path.Dir(name)
	file := kustomize.FileIn(index.Tree, dir)
	if file == "" && path.Dir(dir) != "." {
		file = kustomize.FileIn(index.Tree, path.Dir(dir))
	}
	below := strings.ToLower(strings.TrimPrefix(name, path.Dir(file)+"/"))
	if isScaffolding(name) || strings.Contains(below, "example") || strings.Contains(below, "sample") {
		return ""
	}
	return file
}
