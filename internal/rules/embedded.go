package rules

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var embeddedFiles = family{
	check:      brokenEmbeddedFiles,
	dependents: func(_, _ *deploy.Object) []cluster.Query { return nil },
}

var (
	// templateMark matches what template engines, shells and secret tools replace.
	templateMark = regexp.MustCompile(`\{\{|\{%|<%|\$[{(]|(?m:(^|[\s:\[,])\$[A-Za-z_])|<[\w:/#. -]+>|ENC\[|%[A-Z_]+%|@[A-Z_]+@|__[A-Z_]+__`)
	// jsonComment marks the dialects that many programs read from a .json file.
	jsonComment = regexp.MustCompile(`(?m)(^|\s)(//|/\*)`)
)

func brokenEmbeddedFiles(s *Subject) (problems []manifest.Problem) {
	if !s.Is("", "ConfigMap") && !s.Is("", "Secret") || s.Resource.Object["sops"] != nil {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		files := manifest.Get[map[string]any](s.Resource.Object, field)
		for _, key := range slices.Sorted(maps.Keys(files)) {
			format, firstFault := "YAML", firstYAMLFault
			if extension := path.Ext(key); extension == ".json" {
				format, firstFault = "JSON", firstJSONFault
			} else if extension != ".yaml" && extension != ".yml" {
				continue
			}
			text := []byte(manifest.Get[string](files[key]))
			if s.Kind == "Secret" && field == "data" {
				var err error
				if text, err = base64.StdEncoding.DecodeString(string(text)); err != nil {
					continue // the server's verdict says so
				}
			}
			text = manifest.Text(text)
			line, reason := firstFault(text)
			if line == 0 || templateMark.Match(failingPart(text, line, format)) {
				continue
			}
			message := fmt.Sprintf("%s in %s %s is not valid %s at its line %d", key, s.Kind, s.StableName(), format, line)
			if s.Kind != "Secret" { // a parser may quote the text
				message += ": " + reason
			}
			problems = append(problems, manifest.Problem{
				Severity: finding.Warning, Rule: finding.EmbeddedSyntax, Message: message, Path: manifest.Keys(field, key), AtKey: true, Place: s.sourceOf(key, text, line),
			})
		}
	}
	return problems
}

// failingPart returns the text in which a template's mark would explain a fault. Strings often hold
// such marks for the program itself, as in a dashboard, and in JSON they cannot break a later line.
func failingPart(text []byte, line int, format string) []byte {
	if format == "JSON" {
		return bytes.SplitN(text, []byte("\n"), line+1)[line-1]
	}
	return text
}

// firstJSONFault gives line 0 for valid text, which may be a series of values.
func firstJSONFault(text []byte) (line int, reason string) {
	if json.Valid(text) {
		return 0, ""
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		err := decoder.Decode(new(json.RawMessage))
		if err == nil {
			continue
		}
		if errors.Is(err, io.EOF) || jsonComment.Match(text) {
			return 0, ""
		}
		end := len(bytes.TrimRight(text, " \t\r\n"))
		if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
			end = min(end, int(syntax.Offset)-1)
		}
		return 1 + bytes.Count(text[:max(0, end)], []byte("\n")), err.Error()
	}
}

// firstYAMLFault leaves tags, odd keys and repeated ones to the program that reads the file.
func firstYAMLFault(text []byte) (line int, reason string) {
	for _, document := range manifest.Parse(text) {
		if fault := document.Broken; fault != nil && fault.Rule == finding.Syntax && document.Node() == nil {
			return max(1, fault.Line), strings.TrimPrefix(fault.Message, "not valid YAML: ")
		}
	}
	return 0, ""
}

// sourceOf finds a line of some text in the one input that holds it, as a whole file or as a block under its key.
func (s *Subject) sourceOf(key string, text []byte, line int) (place finding.Place) {
	unindent := func(text []byte) []byte {
		plain := []byte("\n")
		for one := range bytes.Lines(text) {
			plain = append(append(plain, bytes.TrimSpace(one)...), '\n')
		}
		return plain
	}
	index, wanted, copies := s.Model.Renderer.Index, unindent(text), 0
	for _, input := range index.Of(s.Deployment).Files {
		file := unindent(index.Text(input.Name))
		before, after, found := bytes.Cut(file, wanted)
		lineAbove := before[bytes.LastIndexByte(before, '\n')+1:]
		if found && input.Name != place.File && (len(before)+len(after) == 0 || bytes.Contains(lineAbove, []byte(key))) {
			place, copies = finding.Place{File: input.Name, Line: bytes.Count(before, []byte("\n")) + line}, copies+bytes.Count(file, wanted)
		}
	}
	if copies != 1 {
		return finding.Place{}
	}
	return place
}
