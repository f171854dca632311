// Package jsonnet evaluates a Jsonnet file as Argo CD does, reading only from the tree.
// A program can loop for ever, so Evaluate belongs in a process that can be stopped.
package jsonnet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// Evaluate returns the resources that a program gives, each as JSON. Its error is a *manifest.Problem.
func Evaluate(program recipe.Jsonnet, tree *repo.Tree) ([][]byte, error) {
	files := &importer{tree: tree, libraries: program.Libraries, read: map[string]gojsonnet.Contents{}}
	vm, blame := gojsonnet.MakeVM(), &blamer{files: files, problem: manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Place: finding.Place{File: program.File, Line: 1}}}
	vm.Importer(files)
	vm.SetTraceOut(io.Discard)
	blame.ErrorFormatter, vm.ErrorFormatter = vm.ErrorFormatter, blame
	set := func(variables []recipe.JsonnetVariable, asText, asCode func(name, value string)) {
		for _, variable := range variables {
			if variable.Code {
				asCode(variable.Name, variable.Value)
			} else {
				asText(variable.Name, variable.Value)
			}
		}
	}
	set(program.Variables, vm.ExtVar, vm.ExtCode)
	set(program.Arguments, vm.TLAVar, vm.TLACode)
	text, err := vm.EvaluateFile(program.File)
	if err != nil {
		return nil, &blame.problem
	}
	if !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	objects, areResources := resourcesIn([]byte(text), true)
	if !areResources {
		blame.problem.Message = "the Jsonnet file must give a resource with a kind, or an array of them"
		return nil, &blame.problem
	}
	return objects, nil
}

// resourcesIn splits an array of resources and, at the top, the lists among them.
func resourcesIn(array []byte, isTop bool) (objects [][]byte, areResources bool) {
	var items []json.RawMessage
	if json.Unmarshal(array, &items) != nil {
		return nil, false
	}
	for _, item := range items {
		var object map[string]json.RawMessage
		switch err := json.Unmarshal(item, &object); {
		case err != nil || object != nil && object["kind"] == nil:
			return nil, false
		case isTop && bytes.HasPrefix(object["items"], []byte("[")):
			listed, areResources := resourcesIn(object["items"], false)
			if !areResources {
				return nil, false
			}
			objects = append(objects, listed...)
		case object != nil:
			objects = append(objects, item)
		}
	}
	return objects, true
}

// importer looks beside the importing file, and then in the libraries from the last to the first.
type importer struct {
	tree      *repo.Tree
	libraries []string
	read      map[string]gojsonnet.Contents
	// failure is why an import failed.
	failure *manifest.Problem
}

// Import implements gojsonnet.Importer.
func (i *importer) Import(from, name string) (gojsonnet.Contents, string, error) {
	for _, dir := range slices.Backward(append(slices.Clip(i.libraries), path.Dir(from))) {
		file := path.Join(dir, name)
		if path.IsAbs(name) {
			file = name // for the tree to refuse
		}
		data, err := i.tree.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			i.failure = new(repo.Problem("", err))
			i.failure.Unfinished = repo.IsAbsent(err)
			return gojsonnet.Contents{}, "", err
		}
		if _, isRead := i.read[file]; !isRead {
			i.read[file] = gojsonnet.MakeContentsRaw(data)
		}
		return i.read[file], file, nil
	}
	i.failure = &manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: fmt.Sprintf("the import %s is not in the repository", name)}
	return gojsonnet.Contents{}, "", fs.ErrNotExist
}

// blamer takes the place of the error formatter, which alone sees an error before it becomes text.
type blamer struct {
	gojsonnet.ErrorFormatter
	files   *importer
	problem manifest.Problem
}

// harmless matches the library's phrases that name only types and identifiers. Others could quote a Secret's value.
var harmless = regexp.MustCompile(`(?:Field does not exist|Unknown variable|Undefined external variable|Missing argument): [\w.-]+$|Unexpected type \w+(?:, expected \w+)?|max stack frames exceeded`)

// Format implements gojsonnet.ErrorFormatter.
func (b *blamer) Format(err error) string {
	place, message := b.problem.Place, "the Jsonnet file does not parse"
	blame := func(at ast.LocationRange) {
		if _, isFile := b.files.read[at.FileName]; isFile && at.Begin.Line > 0 {
			place = finding.Place{File: at.FileName, Line: at.Begin.Line, Column: at.Begin.Column}
		}
	}
	if failed, isRuntime := errors.AsType[gojsonnet.RuntimeError](err); isRuntime {
		message = "the Jsonnet file fails"
		for _, frame := range failed.StackTrace { // the innermost is last
			blame(frame.Loc)
		}
	} else if static, isStatic := err.(interface{ Loc() ast.LocationRange }); isStatic {
		blame(static.Loc())
	}
	if cause := harmless.FindString(err.Error()); cause != "" {
		message += ": " + cause
	}
	if b.problem.Message = message; b.files.failure != nil {
		b.problem = *b.files.failure
	}
	b.problem.Place = place
	return message
}
