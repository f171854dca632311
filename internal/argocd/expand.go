package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dario.cat/mergo"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// maxApplications bounds the rows of one ApplicationSet, and of each of its generators.
const maxApplications = 10_000

var (
	errLimit  = errors.New("the ApplicationSet was not expanded")
	errSyntax = errors.New("the template does not parse")
)

// Expansion is what an ApplicationSet generates. It is plain data, as templates can loop for ever and so run in workers.
type Expansion struct {
	Applications []Generated
	Problems     []manifest.Problem
	// ReadsTree says that a generator looked at the repository's files.
	ReadsTree bool
}

// Generated is one Application, in which some text may not be known.
type Generated struct {
	Object fields
	From   Provenance
	// Own is the generator's part of the template, written at OwnAt, and Patch what the templatePatch gave.
	Own, Patch fields
	OwnAt      manifest.Path
}

// place turns a path in the Application into the one in its ApplicationSet that gave it.
func (g Generated) place(at manifest.Path) manifest.Path {
	if _, steps := at.Follow(g.Patch); steps == len(at) {
		return manifest.Keys("spec", "templatePatch")
	}
	if _, steps := at.Follow(g.Own); steps == len(at) {
		return slices.Concat(g.OwnAt, at)
	}
	return slices.Concat(manifest.Keys("spec", "template"), at)
}

// set expands one ApplicationSet.
type set struct {
	repository Repository
	spec       fields
	templater  *templater
	expansion  Expansion
	isReported map[string]bool
}

// setError stops a generator or one of its Applications.
type setError struct {
	at    manifest.Path
	cause error
	// from is that of the row at fault, if one is.
	from Provenance
}

func (e *setError) Error() string { return e.cause.Error() }

func (e *setError) Unwrap() error { return e.cause }

// below places an error that is relative to some value within the resource.
func (e *setError) below(at manifest.Path) *setError {
	return &setError{slices.Concat(at, e.at), e.cause, e.from}
}

func failure(at manifest.Path, format string, arguments ...any) error {
	return &setError{at: at, cause: fmt.Errorf(format, arguments...)}
}

func checkCount(at manifest.Path, rows int) error {
	if rows > maxApplications {
		return failure(at, "%w: it gives more than %d Applications", errLimit, maxApplications)
	}
	return nil
}

// Expand runs an ApplicationSet's generators and templates.
func Expand(r *manifest.Resource, repository Repository) Expansion {
	spec := fieldsAt(r.Object, "spec")
	s := &set{repository: repository, spec: spec, templater: newTemplater(spec), isReported: map[string]bool{}}
	for _, g := range childrenOf(spec, manifest.Keys("spec"), 0) {
		kinds := g.kinds()
		if len(kinds) == 0 {
			s.report(manifest.Problem{Rule: finding.NotChecked, Path: g.at, Message: "the generator is of no known kind, so Argo CD passes over it"})
		}
		for _, kind := range kinds {
			err := s.expandGenerator(g, kind)
			if err != nil {
				s.fail(err)
			}
			if errors.Is(err, errLimit) {
				return s.expansion
			}
		}
	}
	return s.expansion
}

func (s *set) expandGenerator(g generator, kind string) error {
	rows, err := s.generate(g, kind, row{})
	if err = cmp.Or(err, checkCount(g.at, len(s.expansion.Applications)+len(rows))); err != nil {
		return err
	}
	// Clusters that are not known would add only a vaguer copy of what the local one gets.
	if slices.ContainsFunc(rows, func(r row) bool { return r.from.Implied }) {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.spare })
	}
	template, own := fieldsAt(s.spec, "template"), withoutEmpty(fieldsAt(g.written, kind, "template"))
	if len(own) > 0 {
		// The main template fills in only what the generator's leaves empty.
		merged := typed[applicationObject](own)
		if err := mergo.Merge(&merged, typed[applicationObject](template)); err != nil {
			return &setError{at: g.at.Key(kind, "template"), cause: err}
		}
		template = untyped(merged)
	}
	for _, in := range rows {
		if err := s.expandRow(Generated{Object: template, From: in.from, Own: own, OwnAt: g.at.Key(kind, "template")}, in); err != nil {
			s.fail(err)
		}
	}
	return nil
}

// expandRow fills in and patches an Application that is still its template.
func (s *set) expandRow(one Generated, in row) *setError {
	var failed *setError
	if one.Object, failed = s.templater.expandFields(one.Object, in); failed != nil {
		return &setError{one.place(failed.at), failed.cause, in.from}
	}
	if written := textAt(s.spec, "templatePatch"); written != "" {
		text, err := s.templater.expandText(written, in)
		if hasUnknown(text) {
			return nil // the patch could change any source; the generator's notice says so
		}
		if err == nil {
			err = one.patch(text)
		}
		if err != nil {
			return &setError{manifest.Keys("spec", "templatePatch"), err, in.from}
		}
	}
	s.expansion.Applications = append(s.expansion.Applications, one)
	return nil
}

// patch applies what a templatePatch gave, as a strategic merge patch that cannot change the project.
func (g *Generated) patch(text string) error {
	if strings.HasPrefix(strings.TrimSpace(text), "{") && !json.Valid([]byte(text)) {
		return errors.New("the templatePatch starts with {, so it must be JSON")
	}
	parsed, err := parseYAML([]byte(text))
	if err != nil {
		return fmt.Errorf("the templatePatch gives invalid YAML: %w", err)
	}
	if err := decodeOnto(new(applicationObject), asJSON(parsed)); err != nil {
		return fmt.Errorf("the templatePatch does not fit an Application: %w", err)
	}
	before, after := typed[applicationObject](g.Object), applicationObject{}
	patched, err := strategicpatch.StrategicMergePatch(asJSON(before), asJSON(parsed), applicationObject{})
	if err != nil { // what it says could quote values
		return errors.New("Argo CD cannot merge the templatePatch; it fails on a map or a list in valuesObject that the template has too, and on a bad $patch") //nolint:staticcheck // a name
	}
	if err := decodeOnto(&after, patched); err != nil {
		return fmt.Errorf("the templatePatch does not fit an Application: %w", err)
	}
	after.Spec.Project = before.Spec.Project
	g.Object, g.Patch = untyped(after), fieldsAt(parsed)
	return nil
}

// fail reports an error. One that rests on an assumed row is only a warning.
func (s *set) fail(err error) {
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Path: manifest.Keys("spec"), Message: err.Error()}
	if placed, ok := errors.AsType[*setError](err); ok {
		if problem.Path = placed.at; !errors.Is(err, errSyntax) {
			problem.Severity = placed.from.severity()
		}
	}
	if errors.Is(err, errLimit) {
		problem.Rule = finding.Limit
	}
	s.report(problem)
}

func (s *set) report(problem manifest.Problem) {
	if key := fmt.Sprint(problem.Severity, problem.Path, problem.Message); !s.isReported[key] {
		s.expansion.Problems, s.isReported[key] = append(s.expansion.Problems, problem), true
	}
}
