package argocd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// maxApplications bounds the rows of one ApplicationSet, and of each of its generators.
const maxApplications = 10_000

var errLimit = errors.New("the ApplicationSet was not expanded")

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
	Provenance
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
	*planner
	*templater
	expansion Expansion
}

// setError stops a generator or one of its Applications.
type setError struct {
	at manifest.Path
	error
}

func (e *setError) Unwrap() error { return e.error }

func failure(at manifest.Path, format string, arguments ...any) error {
	return &setError{at, fmt.Errorf(format, arguments...)}
}

// Expand runs an ApplicationSet's generators and templates.
func Expand(r *manifest.Resource, repository Repository) Expansion {
	spec := fieldsAt(r.Object, "spec")
	s := &set{planner: &planner{Repository: repository, resource: r, seen: map[string]bool{}}, templater: newTemplater(spec)}
	s.expandGenerators(spec)
	s.expansion.Problems = s.result.Problems
	return s.expansion
}

// PlanSet plans the Applications that an ApplicationSet was expanded to.
func PlanSet(r *manifest.Resource, expansion Expansion, repository Repository) deploy.Plan {
	p := &planner{Repository: repository, resource: r, seen: map[string]bool{}, result: deploy.Plan{Problems: slices.Clone(expansion.Problems)}}
	for _, one := range expansion.Applications {
		app := application{object: one.Object, place: one.place, row: one.Provenance, isGenerated: true}
		if !one.Open {
			app.owner = manifest.NewResource(fields{"apiVersion": r.APIVersion, "kind": "Application", "spec": one.Object["spec"],
				"metadata": overlay(fieldsAt(one.Object, "metadata"), fields{"namespace": fieldsAt(r.Object, "metadata")["namespace"]})})
			if !p.isNew("name " + app.owner.Name) {
				p.report(manifest.Problem{Severity: one.severity(), Rule: finding.BuildFailed, Path: one.place(manifest.Keys("metadata", "name")),
					Message: fmt.Sprintf("more than one Application is called %q", app.owner.Name)})
				continue
			}
			p.result.Generated = append(p.result.Generated, app.owner)
		}
		p.planApplication(app)
	}
	isExplained := slices.ContainsFunc(p.result.Problems, func(problem manifest.Problem) bool { return problem.Rule == finding.NotChecked })
	if len(p.result.Deployments) == 0 && !isExplained {
		p.report(manifest.Problem{Rule: finding.NotChecked, Path: manifest.Keys("spec", "generators"), Message: "it gives no Application that can be rendered"})
	}
	return p.result
}

func (s *set) expandGenerators(spec fields) {
	total := 0
	for i, generator := range listAt(spec, "generators") {
		at := manifest.Keys("spec", "generators").Index(i)
		rows, err := s.generate(fieldsAt(generator), at, row{})
		if total += len(rows); err == nil {
			err = checkCount(at, total)
		}
		if err != nil {
			if s.stops(err, row{}) {
				return
			}
			continue
		}
		kind := kindOf(fieldsAt(generator))
		own := withoutEmpty(fieldsAt(generator, kind, "template"))
		template := overlay(fieldsAt(spec, "template"), own)
		for _, row := range rows {
			if err := s.expandRow(template, own, at.Key(kind, "template"), row); err != nil && s.stops(err, row) {
				return
			}
		}
	}
}

func checkCount(at manifest.Path, rows int) error {
	if rows > maxApplications {
		return failure(at, "%w: it gives more than %d Applications", errLimit, maxApplications)
	}
	return nil
}

// stops reports an error, and says whether the whole ApplicationSet must be given up.
func (s *set) stops(err error, from row) bool {
	problem := manifest.Problem{Severity: from.severity(), Rule: finding.BuildFailed, Path: manifest.Keys("spec"), Message: err.Error()}
	if placed, ok := errors.AsType[*setError](err); ok {
		problem.Path = placed.at
	}
	if errors.Is(err, errLimit) {
		problem.Severity, problem.Rule = finding.Error, finding.Limit
	}
	s.report(problem)
	return problem.Rule == finding.Limit
}

// expandRow makes one Application. own is the generator's part of the template, written at ownAt.
func (s *set) expandRow(template, own fields, ownAt manifest.Path, from row) error {
	patchAt := manifest.Keys("spec", "templatePatch")
	one := Generated{Provenance: from.Provenance, Own: own, OwnAt: ownAt}
	object, err := s.expandFields(template, from)
	if err != nil {
		err.at = one.place(err.at)
		return err
	}
	if written := textAt(s.resource.Object, "spec", "templatePatch"); written != "" {
		text, err := s.expandText(written, from)
		if err != nil {
			return &setError{patchAt, err}
		}
		if hasUnknown(text) {
			return nil // the patch could change any source; the generator's notice says so
		}
		parsed, err := parseYAML([]byte(text))
		if err != nil {
			return failure(patchAt, "the templatePatch gives invalid YAML: %w", err)
		}
		if one.Patch = fieldsAt(parsed); one.Patch == nil && parsed != nil {
			return failure(patchAt, "the templatePatch must give a map")
		}
		object = overlay(overlay(object, one.Patch), fields{"spec": fields{"project": fieldsAt(object, "spec")["project"]}})
	}
	one.Object = object
	s.expansion.Applications = append(s.expansion.Applications, one)
	return nil
}
