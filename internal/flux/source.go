package flux

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// localSource is a source whose files come from git.
type localSource struct {
	recipe.Artifact
	// root is the top of the artifact, among its own names.
	root string
	// isCertain is false if only the presence of a path says that the source is this repository.
	isCertain bool
	// mayBeOthers says that the ArtifactGenerator that was found may be another cluster's.
	mayBeOthers bool
	// included lists the folders that other repositories fill.
	included []string
	// object is the GitRepository, if the repository defines it.
	object *deploy.Object
}

// localFolder finds a folder in the source that ref names. If it cannot, the plan says why. at is the field that names the folder.
func (p *planner) localFolder(ref Reference, name string, at, refAt manifest.Path) (source localSource, dir string, isFound bool) {
	whyNot := "its source is of kind " + ref.Kind + ", which cannot be tied to this repository"
	switch ref.Kind {
	case "GitRepository":
		source, whyNot = p.gitSource(ref)
		if dir := path.Join(".", path.Join("/", name)); whyNot == "" && !source.isCertain && (dir == "." || !p.Index.Tree.IsDir(dir)) {
			whyNot = elsewhere(ref)
		}
		if whyNot != "" && source.object != nil && p.Open != nil {
			if failure := p.enter(&source); failure == "" {
				whyNot = ""
			} else {
				whyNot += "; it was not rendered: " + failure
			}
		}
	case "ExternalArtifact":
		source, whyNot = p.generatedSource(ref)
	}
	if whyNot != "" {
		p.notChecked(refAt, "%s", whyNot)
		return source, "", false
	}
	artifact, inside := p.Index.Artifact(source.Artifact), path.Join(".", path.Join("/", name))
	dir = path.Join(source.root, inside)
	_, _, err := artifact.Tree.Resolve(dir)
	switch isHere := artifact.Tree.IsDir(dir); {
	case !source.isCertain && (!isHere || dir == "."):
		p.notChecked(refAt, "%s", elsewhere(ref))
	case source.mayBeOthers && !isHere:
		p.notChecked(refAt, "no ArtifactGenerator that is sure to be in its cluster makes the artifact %s", ref.Name)
	case len(artifact.Unmatched) > 0:
		p.refuse(finding.MissingPath, refAt, "the artifact %s is never made, as its ArtifactGenerator copies %s, which matches nothing", ref.Name, artifact.Unmatched[0].From)
	case slices.ContainsFunc(source.included, func(included string) bool { return repo.Under(dir, included) }):
		p.notChecked(at, "%s comes from a repository that its source includes", dir)
	case isHere:
		return source, dir, true
	case p.holdsVariables(name):
		p.notChecked(at, "its path holds a variable whose value is not known")
	case p.from != nil && repo.IsAbsent(err) || p.mayBeLeftOut():
		p.notChecked(at, "the folder %s was not found%s, whose archive leaves out submodules and what is marked export-ignore", dir, p.there())
	case repo.IsAbsent(err):
		absent := repo.Problem("", err)
		absent.Path, absent.Unfinished = at, true
		p.result.Problems = append(p.result.Problems, absent)
	case p.Index.Tree.IsDir(dir):
		p.refuse(finding.MissingPath, at, "the source ignores all that is in the folder %s", dir)
	case source.root != ".":
		p.refuse(finding.MissingPath, at, "the artifact %s has no folder %s", ref.Name, inside)
	default:
		p.refuse(finding.MissingPath, at, "the folder %s does not exist%s", dir, p.there())
	}
	return source, "", false
}

func elsewhere(ref Reference) string {
	return "its source " + ref.Name + " seems to be another repository; if it is this one, set repo-url"
}

// gitSource says what a GitRepository hands on, or else why it is not this tree.
func (p *planner) gitSource(ref Reference) (source localSource, whyNot string) {
	source = localSource{IgnoreFiles: p.Index.IgnoreFiles(), root: ".", isCertain: ref.Name == bootstrapName}
	o, _ := p.find(ref)
	if o == nil {
		return source, ""
	}
	spec := manifest.Get[map[string]any](o.Object, "spec")
	source.object, source.Ignore = o, manifest.Get[string](spec, "ignore")
	for _, include := range manifest.Get[[]any](spec, "include") {
		source.included = append(source.included, path.Join(".", cmp.Or(manifest.Get[string](include, "toPath"), manifest.Get[string](include, "repository", "name"))))
	}
	if source.isCertain {
		return source, ""
	}
	url, revision := manifest.Get[string](spec, "url"), revisionOf(spec)
	isOwn, isCurrent := p.Self.HasURL(url), p.Self.IsWorkingTree(revision)
	if bootstrap, _ := p.find(Reference{sourceGroup, ref.Kind, bootstrapName, bootstrapName}); bootstrap != nil {
		isOwn = isOwn || deploy.RepositoryID(url) == deploy.RepositoryID(manifest.Get[string](bootstrap.Object, "spec", "url"))
		isCurrent = isCurrent || revision == revisionOf(bootstrap.Object["spec"])
	}
	switch source.isCertain = isOwn; {
	case !isOwn && len(p.Self.IDs) > 0:
		return source, elsewhere(ref)
	case !isCurrent:
		return source, "its source " + ref.Name + " is at the revision " + revision + ", not at the files at hand"
	}
	return source, ""
}

func revisionOf(spec any) string {
	ref := func(key string) string { return manifest.Get[string](spec, "ref", key) }
	return cmp.Or(ref("commit"), ref("name"), ref("semver"), ref("tag"), ref("branch"))
}

// generatedSource follows an ExternalArtifact to the ArtifactGenerator that makes it.
func (p *planner) generatedSource(ref Reference) (source localSource, whyNot string) {
	generator, isCertain := p.find(Reference{generatorGroup, "ArtifactGenerator", ref.Namespace, ref.Name})
	if generator == nil {
		return source, "no ArtifactGenerator of its cluster makes the artifact " + ref.Name
	}
	aliases := map[string]Reference{}
	for _, entry := range manifest.Get[[]any](generator.Object, "spec", "sources") {
		aliases["@"+manifest.Get[string](entry, "alias")] = sourceReference(entry, ref.Namespace)
	}
	artifact := manifest.Get[[]any](generator.Object, "spec", "artifacts")[slices.Index(Names(generator.Resource), ref.Name)]
	source = localSource{root: recipe.CopyRoot, isCertain: true, mayBeOthers: !isCertain}
	for i, entry := range manifest.Get[[]any](artifact, "copy") {
		one := decode[recipe.Copy](entry)
		alias, from, _ := strings.Cut(one.From, "/")
		git, why := p.gitSource(aliases[alias])
		one.From, one.To = from, strings.TrimPrefix(one.To, recipe.CopyRoot+"/")
		switch strategy := cmp.Or(manifest.Get[string](entry, "strategy"), "Overwrite"); {
		case aliases[alias].Kind != "GitRepository" || why != "" || len(git.included) > 0 || i > 0 && git.Ignore != source.Ignore:
			return source, "the artifact " + ref.Name + " copies from " + alias + ", which cannot be tied to this repository"
		case strategy != "Overwrite":
			return source, "the artifact " + ref.Name + " is made with the strategy " + strategy + ", which kubevet does not follow"
		case !repo.Under(path.Join(recipe.CopyRoot, one.To), recipe.CopyRoot):
			return source, "the artifact " + ref.Name + " copies to a place outside itself"
		}
		source.IgnoreFiles, source.Ignore, source.isCertain = git.IgnoreFiles, git.Ignore, source.isCertain && git.isCertain
		source.Copies = append(source.Copies, one)
	}
	return source, ""
}
