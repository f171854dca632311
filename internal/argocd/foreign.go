package argocd

import (
	"bytes"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// enter makes the source read the files of a repository and revision. If they cannot be had, it says so at
// field or, without one, at the field that leads away from the checkout. subject starts that notice.
func (s *source) enter(url, revision, subject string, field manifest.Path) bool {
	home := s.planner.repository
	s.repository, s.from = home, nil
	key, elsewhere := home.elsewhere(url, revision)
	if elsewhere == "" {
		return true
	}
	if field == nil {
		field = manifest.Keys(key)
	}
	if home.Open == nil {
		return s.fail(finding.NotChecked, field, "%s in %s", subject, elsewhere)
	}
	from := recipe.Repository{URL: url, Revision: revision, IsSelf: home.Self.HasURL(url)}
	if revision == "HEAD" {
		from.Revision = ""
	}
	there, err := home.Open(from)
	if err != nil {
		return s.fail(finding.NotChecked, field, "%s in %s: %v", subject, elsewhere, err)
	}
	s.repository, s.from = there, &from
	return true
}

// missingThere reports a file or folder that another repository or revision lacks. It is
// no more than a notice where it may not be needed, or may only have been left out of the archive.
func (s *source) missingThere(what, name string, field manifest.Path, isLeftOut bool) bool {
	_, elsewhere := s.planner.repository.elsewhere(s.from.URL, s.from.Revision)
	if s.from.Revision != "" && !s.from.IsSelf {
		elsewhere += ", at " + s.from.Revision
	}
	attributes, _ := s.repository.Tree.ReadFile(".gitattributes") // most have none
	switch from := s.app.provenance(); {
	case isLeftOut || !s.from.IsSelf && bytes.Contains(attributes, []byte("export-ignore")):
		return s.fail(finding.NotChecked, field, "the %s %s is not in the archive of %s, which leaves out submodules and what is marked export-ignore", what, name, elsewhere)
	case from.Open || from.Implied:
		return s.fail(finding.NotChecked, field, "the %s %s is not in %s", what, name, elsewhere)
	}
	return s.fail(finding.MissingPath, field, "the %s %s is not in %s", what, name, elsewhere)
}

// copyValues puts a values file of another repository or revision into the recipe.
func (s *source) copyValues(values *recipe.Values, field manifest.Path) bool {
	data, err := s.repository.Tree.ReadFile(values.File)
	if err != nil {
		return s.fail(finding.NotChecked, field, "the values cannot be read: %v", err)
	}
	*values = recipe.Values{Copied: data}
	return true
}
