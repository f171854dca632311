package argocd

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// Repository is the checkout, and the clusters that are registered with its Argo CD.
type Repository struct {
	Tree *repo.Tree
	// Files names, in sorted order, every file that git does not ignore.
	Files    func() []string
	Self     deploy.Repository
	Clusters []Cluster
	// Open gives the files of another repository or revision. Without it these are not checked.
	Open func(recipe.Repository) (Repository, error)
}

// filesFrom lists the files whose names start with prefix.
func (r Repository) filesFrom(prefix string) []string {
	files := r.Files()
	from, _ := slices.BinarySearch(files, prefix)
	to, _ := slices.BinarySearch(files, prefix+"\xff")
	return files[from:to:to]
}

// elsewhere says why a repository and revision are not the files at hand, and which field makes it so.
func (r Repository) elsewhere(url, revision string) (field, reason string) {
	if !r.Self.HasURL(url) {
		// What stands before an @ may be a token.
		if scheme, rest, found := strings.Cut(url, "://"); found {
			url = scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
		}
		return "repoURL", "another repository, " + url
	}
	if !r.Self.IsWorkingTree(revision) {
		return "targetRevision", "another revision, " + revision
	}
	return "", ""
}

// isCommitted reports whether git would hand Argo CD a file or folder that is on disk. name is free of links.
func (r Repository) isCommitted(name string) bool {
	_, isFile := slices.BinarySearch(r.Files(), name)
	return isFile || name == "." || len(r.filesFrom(name+"/")) > 0
}

// isLink reports whether the last part of a name is a symbolic link.
func (r Repository) isLink(name string) bool {
	entries, _ := r.Tree.List(path.Dir(name)) // what cannot be listed holds no link
	i, found := slices.BinarySearchFunc(entries, path.Base(name), func(entry repo.Entry, name string) int { return strings.Compare(entry.Name, name) })
	return found && entries[i].Type&fs.ModeSymlink != 0
}

// OutsideLinks reports the symbolic links for which Argo CD refuses the whole repository:
// those that are absolute, or that leave it at any step, whatever they lead to.
func (r Repository) OutsideLinks() (problems []manifest.Problem) {
	for _, name := range r.Files() {
		if !r.isLink(name) {
			continue
		}
		if to, err := r.Tree.ReadLink(name); err == nil && (path.IsAbs(to) || repo.Under(path.Join(path.Dir(name), to), "..")) {
			problems = append(problems, manifest.Problem{Severity: finding.Error, Rule: finding.OutsideRepository, File: name, Line: 1,
				Message: "the symbolic link " + name + " is absolute or leads outside the repository, so Argo CD renders no Application from it"})
		}
	}
	return problems
}

// Source is a git repository and a folder in it.
type Source struct{ URL, Path string }

// Sources lists the sources of an Application, or of an ApplicationSet's template
// and git generators, whose repository and path are both written out. A path may have wildcards.
func Sources(r *manifest.Resource) []Source {
	object := r.Object
	if r.Is(Group, "ApplicationSet") {
		object = fieldsAt(object, "spec", "template")
	}
	var all []Source
	sources, _ := sourcesOf(object)
	for _, source := range sources {
		all = append(all, Source{textAt(source, "repoURL"), textAt(source, "path")})
	}
	return slices.DeleteFunc(append(all, gitSources(fieldsAt(r.Object, "spec"))...), func(one Source) bool {
		return one.URL == "" || one.Path == "" || strings.Contains(one.URL+one.Path, "{{")
	})
}

// gitSources lists what the git generators of a spec, a matrix or a merge read.
func gitSources(holder fields) []Source {
	var all []Source
	for _, generator := range listAt(holder, "generators") {
		for _, entry := range slices.Concat(listAt(generator, "git", "directories"), listAt(generator, "git", "files")) {
			all = append(all, Source{textAt(generator, "git", "repoURL"), textAt(entry, "path")})
		}
		all = slices.Concat(all, gitSources(fieldsAt(generator, "matrix")), gitSources(fieldsAt(generator, "merge")))
	}
	return all
}
