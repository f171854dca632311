package flux

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// defaultBranch is what a GitRepository without a ref follows, whatever the repository's own default is.
const defaultBranch = "master"

// enter makes the planner read the files of the repository and revision that a source's GitRepository names, or says why it cannot.
func (p *planner) enter(source *localSource) (whyNot string) {
	spec := source.object.Object["spec"]
	ref := func(key string) string { return manifest.Get[string](spec, "ref", key) }
	if ref("semver") != "" && ref("commit")+ref("name") == "" {
		return "kubevet resolves no range of versions; name one tag, branch or commit"
	}
	from := recipe.Repository{URL: manifest.Get[string](spec, "url"), Revision: cmp.Or(revisionOf(spec), defaultBranch), IsSelf: source.isCertain}
	index, err := p.Open(from)
	if err != nil {
		return err.Error()
	}
	p.Index, p.from, p.pin = index, &from, pinOf(source.object, "branch", "tag", "name", "commit")
	source.IgnoreFiles, source.isCertain = index.IgnoreFiles(), true
	return ""
}

// pinOf returns the last of the keys that a source's ref sets, or else its URL.
func pinOf(source *deploy.Object, keys ...string) *deploy.Pin {
	pin := &deploy.Pin{Object: source, Field: specField("url")}
	for _, key := range keys {
		if manifest.Get[string](source.Object, "spec", "ref", key) != "" {
			pin.Field = specField("ref", key)
		}
	}
	return pin
}

// mayBeLeftOut reports whether the archive of another repository may lack files that Flux gets.
func (p *planner) mayBeLeftOut() bool {
	return p.from != nil && !p.from.IsSelf && bytes.Contains(p.Index.Text(".gitattributes"), []byte("export-ignore"))
}

// there ends a message about the files of a source, if they are not those at hand.
func (p *planner) there() string {
	if p.from == nil {
		return ""
	}
	return fmt.Sprintf(" in %s at %s", deploy.RepositoryID(p.from.URL), p.from.Revision)
}
