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

// Error is a chart that does not render.
type Error struct {
	// Rule is BuildFailed, Limit, OutsideRepository or, for what only a configured Helm could do, NotChecked.
	Rule finding.Rule
	// File is empty when the fault is in the recipe or in a downloaded chart.
	File         string
	Line, Column int
	// Message is one line. It never quotes a value or rendered text, which may be a Secret's.
	Message string
	// ValuePath leads to the value at fault, if one is, from the top of the values.
	ValuePath manifest.Path
	// NeedsValues says that the chart may well render once it is given more values.
	NeedsValues bool
	cause       error
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the tree's error, if there was one.
func (e *Error) Unwrap() error { return e.cause }

// broken blames the top of a file or, if file is empty, the recipe.
func broken(file, format string, arguments ...any) *Error {
	failure := &Error{Rule: finding.BuildFailed, File: file, Message: fmt.Sprintf(format, arguments...)}
	if file != "" {
		failure.Line = 1
	}
	return failure
}

// unreadable explains an error of the tree.
func unreadable(file string, err error) error {
	pathErr, isTrees := errors.AsType[*fs.PathError](err)
	if !isTrees {
		return err
	}
	failure := broken(file, "cannot read %s: %v", pathErr.Path, pathErr.Err)
	failure.cause = err
	if errors.Is(err, repo.ErrOutside) {
		failure.Rule = finding.OutsideRepository
	} else if errors.Is(err, repo.ErrTooLarge) {
		failure.Rule = finding.Limit
	}
	return failure
}

// faultIn reports a fault in YAML text. what names the text where it has no file.
func faultIn(file, what string, fault *manifest.Problem) *Error {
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
func orAt(place *Error, err error) error {
	if failure, ok := errors.AsType[*Error](err); ok && failure.File == "" {
		failure.File, failure.Line, failure.Column = place.File, place.Line, place.Column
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
func (r *renderer) errorAt(file string, field manifest.Path, message string) *Error {
	failure := broken(file, "%s", message)
	if object := r.firstObject(file); object != nil {
		position := object.Locate(field, false)
		failure.Line, failure.Column = position.Line, position.Column
	}
	return failure
}

// chartError blames a field of a chart's metadata.
func (r *renderer) chartError(c *chart.Chart, field manifest.Path, message string) *Error {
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
