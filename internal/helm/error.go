package helm

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// broken blames the top of a file or, if file is empty, the recipe. Its message must be one line
// that quotes no value and no rendered text, which may be a Secret's.
func broken(file, format string, arguments ...any) *manifest.Problem {
	failure := &manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: fmt.Sprintf(format, arguments...)}
	if file != "" {
		failure.Place = finding.Place{File: file, Line: 1}
	}
	return failure
}

// unreadable explains an error of the tree.
func unreadable(file string, err error) error {
	if _, isTrees := errors.AsType[*fs.PathError](err); !isTrees {
		return err
	}
	failure := repo.Problem("", err)
	failure.Place, failure.Unfinished = broken(file, "").Place, repo.IsAbsent(err)
	return &failure
}

// faultIn reports a fault in YAML text. what names the text where it has no file.
func faultIn(file, what string, fault *manifest.Problem) *manifest.Problem {
	failure := broken("", "line %d of %s: %s", fault.Line, what, fault.Message)
	if file != "" {
		failure.File, failure.Line, failure.Column, failure.Message = file, fault.Line, fault.Column, fault.Message
	}
	if fault.Rule == finding.Limit {
		failure.Rule = finding.Limit
	}
	return failure
}

// orAt gives an error that has no place that of another.
func orAt(place *manifest.Problem, err error) error {
	if failure, ok := errors.AsType[*manifest.Problem](err); ok && failure.File == "" {
		failure.Place = place.Place
	}
	return err
}

// orIn gives an error that has no place the top of a file.
func orIn(file string, err error) error { return orAt(broken(file, ""), err) }

// firstObject parses a file of the repository, or gives nil.
func (r *renderer) firstObject(file string) *manifest.Resource {
	data, _ := r.Tree.ReadFile(file) // what cannot be read has no lines to point at
	for _, document := range manifest.Parse(data) {
		for _, object := range document.Resources() {
			return object
		}
	}
	return nil
}

// errorAt blames a field of a YAML file, or the nearest parent that is there.
func (r *renderer) errorAt(file string, field manifest.Path, message string) *manifest.Problem {
	failure := broken(file, "%s", message)
	if object := r.firstObject(file); object != nil {
		position := object.Locate(field, false)
		failure.Line, failure.Column = position.Line, position.Column
	}
	return failure
}

// chartError blames a field of a chart's metadata.
func (r *renderer) chartError(c *chart.Chart, field manifest.Path, message string) *manifest.Problem {
	file := r.inRepository(c, chartFileName)
	if older := r.inRepository(c, "requirements.yaml"); field.HasPrefix(manifest.Keys("dependencies")) && r.Tree.IsFile(older) {
		file = older
	}
	return r.errorAt(file, field, message)
}

// oneLine fits text into a message.
func oneLine(text string) string {
	const limit = 240
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return string(runes)
}

// unlessNeedsValues makes it only a warning that a chart does not render, if more values may well help.
func unlessNeedsValues(needsValues bool) finding.Severity {
	if needsValues {
		return finding.Warning
	}
	return finding.Error
}
