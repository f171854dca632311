package argocd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// maxApplications bounds the rows of one ApplicationSet, and of each of its generators.
const maxApplications = 10_000

// set expands one ApplicationSet.
type set struct {
	*planner
	*templater
	names map[string]bool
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

func (p *planner) planSet() {
	spec := fieldsAt(p.resource.Object, "spec")
	(&set{planner: p, templater: newTemplater(spec), names: map[string]bool{}}).planGenerators(spec)
	isExplained := slices.ContainsFunc(p.result.Problems, func(problem Problem) bool { return problem.Rule == finding.NotChecked })
	if len(p.result.Deployments) == 0 && !isExplained {
		p.report(Problem{Rule: finding.NotChecked, Path: manifest.Keys("spec", "generators"), Message: "it gives no Application that can be rendered"})
	}
}

func (s *set) planGenerators(spec fields) {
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
			if err := s.planRow(template, own, at.Key(kind, "template"), row); err != nil && s.stops(err, row) {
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
	problem := Problem{Severity: from.severity(), Rule: finding.BuildFailed, Path: manifest.Keys("spec"), Message: err.Error()}
	if placed, ok := errors.AsType[*setError](err); ok {
		problem.Path = placed.at
	}
	if errors.Is(err, errLimit) {
		problem.Severity, problem.Rule = finding.Error, finding.Limit
	}
	s.report(problem)
	return problem.Rule == finding.Limit
}

// planRow makes one Application and plans it. own is the generator's part of the template, written at ownAt.
func (s *set) planRow(template, own fields, ownAt manifest.Path, from row) error {
	patchAt := manifest.Keys("spec", "templatePatch")
	var patch fields
	place := func(at manifest.Path) manifest.Path {
		if _, steps := at.Follow(patch); steps == len(at) {
			return patchAt
		}
		if _, steps := at.Follow(own); steps == len(at) {
			return slices.Concat(ownAt, at)
		}
		return slices.Concat(manifest.Keys("spec", "template"), at)
	}
	object, err := s.expandFields(template, from)
	if err != nil {
		err.at = place(err.at)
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
		if patch = fieldsAt(parsed); patch == nil && parsed != nil {
			return failure(patchAt, "the templatePatch must give a map")
		}
		object = overlay(overlay(object, patch), fields{"spec": fields{"project": fieldsAt(object, "spec")["project"]}})
	}
	if !from.open {
		generated := fields{"apiVersion": s.resource.APIVersion, "kind": "Application", "spec": object["spec"],
			"metadata": overlay(fieldsAt(object, "metadata"), fields{"namespace": fieldsAt(s.resource.Object, "metadata")["namespace"]})}
		name := textAt(object, "metadata", "name")
		if s.names[name] {
			return failure(place(manifest.Keys("metadata", "name")), "more than one Application is called %q", name)
		}
		s.names[name] = true
		s.result.Generated = append(s.result.Generated, manifest.NewResource(generated))
	}
	s.planApplication(application{object: object, place: place, row: from})
	return nil
}
