package inputs

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

type wordIn struct{ word, file string }

// MayHold reports whether a deployment's resources could hold all the words. It says no only
// where every word of the output is copied from a file at hand, and no file has one of these.
// The first word is searched for in the whole tree at once, so it should be one that many callers share.
func (x *Index) MayHold(d *deploy.Deployment, words ...string) bool {
	in := x.Of(d)
	if in.MakesAnyWord() {
		return true
	}
	for i, word := range words {
		has := func(input kustomize.Input) bool {
			if i == 0 && IsYAML(input.Name) {
				if _, isListed := slices.BinarySearch(x.Files(), input.Name); isListed {
					return x.Mentioning(word).Has(input.Name)
				}
			}
			search := func() bool { return manifest.MayHold(x.Text(input.Name), word) }
			if !d.IsBuilt() { // no other deployment is likely to read the file
				return search()
			}
			return x.searches.Get(wordIn{word, input.Name}, search)
		}
		isMade := d.IsBuilt() && (word == "ConfigMap" || word == "Secret" || d.Origin != nil && strings.Contains(d.Recipe.Key(), word))
		if word != d.Namespace && !isMade && !slices.ContainsFunc(in.Files, has) {
			return false
		}
	}
	return true
}

// Mentioning returns the YAML files that may hold a word.
func (x *Index) Mentioning(word string) FileSet {
	return x.words.Get(word, func() FileSet {
		among := x.Files()
		if x.origin != nil {
			known := x.origin.Mentioning(word)
			among = slices.DeleteFunc(slices.Clone(among), func(name string) bool { return !known.Has(name) && !x.changed.Has(name) })
		}
		const filesPerTask = 64
		return NewFileSet(slices.Concat(parallel.Map(slices.Collect(slices.Chunk(among, filesPerTask)), func(names []string) []string {
			return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !IsYAML(name) || !manifest.MayHold(x.Text(name), word) })
		})...))
	})
}
