package argocd

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// at returns the files of a repository and revision, and names them unless they are the ones at hand.
// An error says where they are and why they cannot be had.
func (r Repository) at(url, revision string) (Repository, *recipe.Repository, error) {
	_, elsewhere := r.elsewhere(url, revision)
	if elsewhere == "" {
		return r, nil, nil
	}
	if r.Open == nil {
		return r, nil, errors.New(elsewhere)
	}
	from := recipe.Repository{URL: url, Revision: revision, IsSelf: r.Self.HasURL(url)}
	if revision == "HEAD" {
		from.Revision = ""
	}
	there, err := r.Open(from)
	if err != nil {
		return r, nil, fmt.Errorf("%s: %w", elsewhere, err)
	}
	return there, &from, nil
}

// enter makes the source read the files of a repository and revision. If they cannot be had, it says so at
// field or, without one, at the field that leads away from the checkout. subject starts that notice.
func (s *source) enter(url, revision, subject string, field manifest.Path) bool {
	var err error
	if s.repository, s.from, err = s.planner.repository.at(url, revision); err == nil {
		return true
	}
	if field == nil {
		key, _ := s.repository.elsewhere(url, revision)
		field = manifest.Keys(key)
	}
	return s.fail(finding.NotChecked, field, "%s in %v", subject, err)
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
