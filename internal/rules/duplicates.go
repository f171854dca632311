package rules

import (
	"fmt"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// identity is what makes two resources the same object in a cluster.
type identity struct{ group, kind, namespace, name string }

// Occurrence is an object that was judged, and the problem that it has if its deployment holds it twice.
type Occurrence struct {
	identity
	Object  *deploy.Object
	Problem manifest.Problem
}

// OccurrenceOf notes a subject after Judge. Unless its content is kept anyway, only its names and its line are.
func OccurrenceOf(s *Subject, isKept bool) Occurrence {
	one := Occurrence{identity: identity{s.Group(), s.Kind, s.Destination(), s.Name}, Object: s.Object}
	if s.ClusterScoped {
		one.namespace = ""
	}
	if !isKept && !s.HasDroppedNodes() {
		at := s.Locate(nameField, false)
		names := &manifest.Resource{APIVersion: s.APIVersion, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
		one.Object, one.Problem.Place = &deploy.Object{Resource: names, File: s.File, Deployment: s.Deployment}, finding.Place{File: s.File, Line: at.Line, Column: at.Column}
	}
	return one
}

// Duplicates returns those of one deployment's objects that repeat an earlier one.
func Duplicates(all []Occurrence) (repeats []Occurrence) {
	isSeen := make(map[identity]bool, len(all))
	for _, one := range all {
		if isSeen[one.identity] {
			one.Problem = manifest.Problem{Severity: finding.Warning, Rule: finding.DuplicateResource, Place: one.Problem.Place, Path: nameField,
				Message: fmt.Sprintf("%s %s is in the target twice, and only the last one is applied", one.kind, one.name)}
			repeats = append(repeats, one)
		}
		isSeen[one.identity] = true
	}
	return repeats
}
