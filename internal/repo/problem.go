package repo

import (
	"errors"
	"io/fs"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// AbsentError says that a name is in a part of the repository that is not checked out.
type AbsentError struct{ Path, Reason string }

func (e *AbsentError) Error() string { return e.Path + " is not here: " + e.Reason }

// IsAbsent reports whether an error is an *AbsentError.
func IsAbsent(err error) bool {
	_, isAbsent := errors.AsType[*AbsentError](err)
	return isAbsent
}

// Problem describes an error of the tree, and blames the top of file if that is not empty.
func Problem(file string, err error) manifest.Problem {
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: err.Error()}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == file {
		problem.Rule, problem.Message = finding.Unreadable, "cannot be read: "+pathErr.Err.Error()
	} else if ok {
		problem.Message = "cannot read " + pathErr.Path + ": " + pathErr.Err.Error()
	}
	if file != "" {
		problem.Place = finding.Place{File: file, Line: 1}
	}
	switch absent, isAbsent := errors.AsType[*AbsentError](err); {
	case isAbsent:
		problem.Severity, problem.Rule, problem.Message = finding.Notice, finding.NotChecked, absent.Error()
	case errors.Is(err, ErrOutside):
		problem.Rule = finding.OutsideRepository
	case errors.Is(err, ErrTooLarge):
		problem.Rule = finding.Limit
	}
	return problem
}
