package kustomize

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/spelling"
)

// RefusesUnnamed reports whether a build failed on a document of a file that has no kind or no name. kustomize does not say which.
func RefusesUnnamed(problem manifest.Problem, file string) bool {
	return problem.Rule == finding.BuildFailed && saysAny(problem.Message, unnamedPhrases) && strings.Contains(problem.Message, path.Base(file))
}

// Unnamed returns the problem of a resource or a patch that has no kind or no name, on the key that was meant for it if there is one.
func Unnamed(r *manifest.Resource) (problem manifest.Problem, isUnnamed bool) {
	wanted := manifest.Keys("kind")
	if r.Kind != "" {
		wanted = manifest.Keys("metadata", "name")
	}
	if len(r.Object) == 0 || r.Kind != "" && r.Name != "" {
		return problem, false
	}
	problem = manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: "kustomize refuses a document without " + wanted.String()}
	at := wanted
	if r.Kind != "" && manifest.Get[any](r.Object, "metadata", "generateName") != nil {
		at, problem.Message = manifest.Keys("metadata", "generateName"), problem.Message+", even if it has generateName"
	} else if parent, steps := wanted.Follow(r.Object); steps < len(wanted) {
		meant := wanted[steps].Key
		keys := slices.Sorted(maps.Keys(manifest.Get[map[string]any](parent)))
		if i := slices.IndexFunc(keys, func(key string) bool { return spelling.Closest(key, []string{meant}) != "" }); i >= 0 {
			at, problem.Correction = wanted[:steps:steps].Key(keys[i]), manifest.Correction{Action: manifest.Replace, From: keys[i], To: meant}
			problem.Message += fmt.Sprintf("; did you mean %q for %q?", meant, keys[i])
		}
	}
	position := r.Locate(at, true)
	problem.Line, problem.Column = position.Line, position.Column
	return problem, true
}
