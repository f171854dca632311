package inputs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// Kustomization is what one kustomization reads directly, with links resolved.
type Kustomization struct {
	kustomize.Info
	// File is empty if the folder has no kustomization.
	File string
	// Broken lists the entries that lead nowhere.
	Broken []manifest.Problem
}

// Kustomization reads the kustomization in a folder.
func (x *Index) Kustomization(dir string) *Kustomization {
	return x.kustomizations.Get(dir, func() *Kustomization {
		if x.origin != nil && !x.changed.Has(dir) {
			if k := x.origin.Kustomization(dir); !(Inputs{Files: k.Inputs, MayRead: k.MayRead}).Touch(x.changed) {
				return k
			}
		}
		k := &Kustomization{File: kustomize.FileIn(x.Tree, dir)}
		if k.File == "" {
			return k
		}
		data, _ := x.Tree.ReadFile(k.File) // it is an input, and so is reported as one
		k.Info = kustomize.Inspect(x.Tree, k.File, data)
		named := k.Inputs
		k.Inputs = nil
		for _, input := range named {
			k.add(x.Tree, input)
		}
		k.Inputs = append(k.Inputs, kustomize.Input{Name: resolved(x.Tree, k.File), Role: kustomize.Settings})
		return k
	})
}

// Reads reports whether the kustomization itself names a file.
func (k *Kustomization) Reads(name string) bool {
	return slices.ContainsFunc(k.Inputs, func(input kustomize.Input) bool { return input.Name == name })
}

func (k *Kustomization) add(tree *repo.Tree, input kustomize.Input) {
	actual, _, err := tree.Resolve(input.Name)
	if actual != input.Name {
		k.MayRead = append(k.MayRead, input.Name)
	}
	var problem manifest.Problem
	switch absent, isAbsent := errors.AsType[*repo.AbsentError](err); {
	case isAbsent:
		k.MayRead, problem = append(k.MayRead, absent.Path), repo.Problem("", err)
		problem.File, problem.Clue, problem.Unfinished = k.File, input.Entry, true
	case err != nil && isText(input.Entry):
		problem = k.problem(input, finding.BuildFailed, "this is YAML where the name of a file belongs; an inline patch goes under patch, not path")
	case errors.Is(err, fs.ErrNotExist):
		problem = k.problem(input, finding.BuildFailed, "%s does not exist", input.Name)
	case errors.Is(err, repo.ErrOutside):
		problem = k.problem(input, finding.OutsideRepository, "%s leads outside the repository", input.Entry)
	case err != nil:
		problem = k.problem(input, finding.BuildFailed, "%v", err)
	case input.Role == kustomize.Base && kustomize.FileIn(tree, actual) == "":
		k.MayRead, problem = append(k.MayRead, actual), k.problem(input, finding.BuildFailed, "the folder %s has no kustomization.yaml", input.Name)
	default:
		input.Name = actual
		k.Inputs = append(k.Inputs, input)
		return
	}
	k.Broken = append(k.Broken, problem)
}

func (k *Kustomization) problem(entry kustomize.Input, rule finding.Rule, format string, arguments ...any) manifest.Problem {
	return manifest.Problem{Severity: finding.Error, Rule: rule, File: k.File, Clue: entry.Entry, Message: fmt.Sprintf(format, arguments...)}
}

// isText reports whether an entry is content and not a name. Content may be a Secret's, so it is never quoted.
func isText(entry string) bool {
	return strings.Contains(entry, "\n") || strings.Contains(entry, ": ") || strings.Contains(entry, `":`)
}

// resolved gives the name under which git knows a file or folder.
func resolved(tree *repo.Tree, name string) string {
	if actual, _, err := tree.Resolve(name); err == nil {
		return actual
	}
	return name
}
