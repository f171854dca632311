package inputs

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// Artifact is the tree as a Flux source hands it on: without the ignored files, and with an ArtifactGenerator's copies.
type Artifact struct {
	*Index
	// Unmatched holds the copies that find nothing, and so fail.
	Unmatched []recipe.Copy
	// originals maps a copied file or folder to its name in the repository.
	originals map[string]string
}

// IgnoreFiles returns the text of each .sourceignore, by folder.
func (x *Index) IgnoreFiles() map[string]string {
	return x.ignoreFiles.Get(sourceignore.IgnoreFile, func() map[string]string {
		texts := map[string]string{}
		for _, name := range x.Files() {
			if path.Base(name) == sourceignore.IgnoreFile {
				texts[path.Dir(name)] = string(x.Text(name))
			}
		}
		return texts
	})
}

// Artifact returns an artifact of the tree.
func (x *Index) Artifact(wanted recipe.Artifact) *Artifact {
	key, _ := json.Marshal(wanted) // it is plain data
	return x.artifacts.Get(string(key), func() *Artifact {
		a, edits, ignored := &Artifact{originals: map[string]string{}}, repo.Edits{}, ignoreMatcher(wanted)
		var files []string
		for _, name := range x.Files() {
			if ignored.Match(strings.Split(name, "/"), false) {
				edits[name] = repo.Edit{Deleted: true}
			} else {
				files = append(files, name)
			}
		}
		if len(wanted.Copies) > 0 {
			for _, one := range wanted.Copies {
				if !a.copy(one, files, x.Tree, edits) && !one.Optional {
					a.Unmatched = append(a.Unmatched, one)
				}
			}
			files = slices.DeleteFunc(slices.Sorted(maps.Keys(edits)), func(name string) bool { return edits[name].Deleted })
		}
		a.Index = NewListedIndex(x.Tree.With(edits), files)
		return a
	})
}

// ignoreMatcher follows source-controller, in which any pattern of the user's takes the place of the defaults.
func ignoreMatcher(wanted recipe.Artifact) gitignore.Matcher {
	var patterns []gitignore.Pattern
	domain := func(dir string) []string {
		return slices.DeleteFunc(strings.Split(dir, "/"), func(part string) bool { return part == "." })
	}
	for _, dir := range slices.SortedFunc(maps.Keys(wanted.IgnoreFiles), func(a, b string) int { return slices.Compare(domain(a), domain(b)) }) {
		patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(wanted.IgnoreFiles[dir]), domain(dir))...)
	}
	if patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(wanted.Ignore), nil)...); len(patterns) == 0 {
		return sourceignore.NewDefaultMatcher(nil, nil)
	}
	return sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))
}

const wildcards = "*?[]"

// copy adds to edits the files that an operation selects, and reports whether there are any.
func (a *Artifact) copy(one recipe.Copy, files []string, tree *repo.Tree, edits repo.Edits) (isMatched bool) {
	pattern, root, to := path.Clean(one.From), selectionRoot(one.From), path.Join(recipe.CopyRoot, one.To)
	depth := strings.Count(pattern, "/") + 1
	for _, name := range files {
		if !repo.Under(name, root) {
			continue
		}
		// A wildcard stands for one name, and a folder that matches is copied whole.
		parts := strings.Split(name, "/")
		if fits, _ := path.Match(pattern, path.Join(parts[:min(depth, len(parts))]...)); !fits && pattern != root || isExcluded(name, root, one.Exclude) {
			continue
		}
		copied := path.Join(to, name)
		switch {
		case name == pattern && one.To != "" && !strings.HasSuffix(one.To, "/") && (a.originals[to] == "" || edits[to].Data != nil):
			copied = to
		case pattern == root:
			copied = path.Join(to, strings.TrimPrefix(name, path.Dir(root)+"/"))
		case pattern == root+"/**":
			copied = path.Join(to, strings.TrimPrefix(name, root+"/"))
		}
		isMatched = true
		if data, err := tree.ReadFile(name); err == nil {
			edits[copied] = repo.Edit{Data: data}
		} else {
			edits[copied] = repo.Edit{Absent: err.Error()}
		}
		for at, original := copied, name; repo.Under(at, recipe.CopyRoot); at, original = path.Dir(at), path.Dir(original) {
			if at == copied || a.originals[at] == "" || path.Base(copied) == "kustomization.yaml" && at == path.Dir(copied) {
				a.originals[at] = original
			}
		}
	}
	return isMatched
}

// selectionRoot is the folder in which a pattern's first wildcard stands, or else the pattern.
func selectionRoot(pattern string) string {
	if i := strings.IndexAny(pattern, wildcards); i >= 0 {
		return path.Dir(pattern[:i])
	}
	return path.Clean(pattern)
}

// isExcluded tries each pattern on a file and on its folders below root: by full name, by name from root, and by base name.
func isExcluded(name, root string, patterns []string) bool {
	for at := name; at == name || at != root; at = path.Dir(at) {
		for _, pattern := range patterns {
			if slices.ContainsFunc([]string{at, strings.TrimPrefix(at, root+"/"), path.Base(at)}, func(form string) bool { return doublestar.MatchUnvalidated(pattern, form) }) {
				return true
			}
		}
		if at == root {
			break
		}
	}
	return false
}

// Original returns the name in the repository of a file or folder of the artifact.
func (a *Artifact) Original(name string) string {
	if original := a.originals[name]; original != "" {
		return original
	}
	if repo.Under(name, recipe.CopyRoot) && name != recipe.CopyRoot {
		return path.Join(a.Original(path.Dir(name)), path.Base(name))
	}
	return name
}

// With returns the artifact's tree as it would be after some edits to the repository's files.
func (a *Artifact) With(edits repo.Edits) *repo.Tree {
	if len(edits) == 0 {
		return a.Tree
	}
	all := maps.Clone(edits)
	for copied, original := range a.originals {
		if edit, isEdited := edits[original]; isEdited {
			all[copied] = edit
		}
	}
	return a.Tree.With(all)
}

// gatherFlux gathers inputs in a recipe's artifact, and gives them their names in the repository.
func (x *Index) gatherFlux(r recipe.Recipe) Inputs {
	a := x.Artifact(r.Flux.Artifact)
	g := gatherer{index: a.Index, done: map[string]bool{}}
	for _, entry := range r.Flux.Resources {
		if name := path.Join(r.Kustomize.Dir, entry); a.Tree.IsDir(name) {
			g.addKustomization(resolved(a.Tree, name))
		} else {
			g.addFile(name, kustomize.Manifests)
		}
	}
	if r.Kustomize != nil {
		g.addOverlay(*r.Kustomize)
		// Without plugins, helmCharts fails before anything is downloaded.
		g.Remote = slices.DeleteFunc(g.Remote, func(ref remote.Ref) bool { return ref.URL == "" })
	} else {
		g.addRelease(*r.Helm)
	}
	g.JoinsText = g.JoinsText || r.Flux.PostBuild != nil && slices.ContainsFunc(g.Files, func(input kustomize.Input) bool { return bytes.Contains(a.Text(input.Name), []byte("${")) })
	for i := range g.Files {
		g.Files[i].Name = a.Original(g.Files[i].Name)
	}
	for i := range g.Broken {
		g.Broken[i].File = a.Original(g.Broken[i].File)
	}
	for _, one := range r.Flux.Artifact.Copies {
		g.MayRead = append(g.MayRead, selectionRoot(one.From))
	}
	return g.Inputs
}
