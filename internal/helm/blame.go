package helm

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Helm's engine flattens its errors to text, and that text can hold values. So
// the message is put together here from parts that are known to hold none.

// templateError places an error of the engine on the innermost template that is in the repository.
func (r *renderer) templateError(root *chart.Chart, err error) *manifest.Problem {
	text := err.Error()
	failure, innermost := broken("", ""), ""
	for _, place := range regexp.MustCompile(`(?m)(?:^|\(|template: )([^\s(:][^\n(:]*):(\d+)(?::(\d+))?`).FindAllStringSubmatch(text, -1) {
		file, isTemplate := r.files[place[1]]
		if !isTemplate {
			continue
		}
		if innermost = place[1] + ":" + place[2]; file.name != "" {
			failure.File, innermost = file.name, ""
			failure.Line, _ = strconv.Atoi(place[2])
			column, columnErr := strconv.Atoi(place[3])
			if failure.Column = 0; columnErr == nil {
				failure.Column = column + 1
			}
		}
	}
	_, detail, _ := strings.Cut(text, "): ")
	switch {
	case strings.HasPrefix(text, "parse error"):
		failure.Message = "the template does not parse: " + oneLine(detail)
		// The end of the file is no help to someone who left an action open.
		if start := regexp.MustCompile(`started at .*:(\d+)$`).FindStringSubmatch(detail); start != nil && failure.File != "" {
			failure.Line, _ = strconv.Atoi(start[1])
		}
	case strings.HasPrefix(text, "execution error at"):
		failure.Message, failure.Severity = "the chart refuses its values", unlessNeedsValues(true)
		if written := r.asWritten(detail); written != "" {
			failure.Message += ": " + oneLine(written)
		}
	case strings.Contains(text, "nested reference name") || strings.Contains(text, "exceeded maximum template depth"):
		failure.Rule, failure.Message = finding.Limit, "the template includes itself without end"
	default:
		message, needsValues := r.executionMessage(text)
		failure.Message, failure.Severity = message, unlessNeedsValues(needsValues)
	}
	if innermost != "" {
		failure.Message += " (in " + innermost + ")"
	}
	if failure.File == "" {
		place := r.chartError(root, manifest.Keys("dependencies"), "")
		failure.File, failure.Line, failure.Column = place.File, place.Line, place.Column
	}
	return failure
}

// executionMessage keeps those of text/template's phrases that name only types and identifiers.
func (r *renderer) executionMessage(text string) (message string, needsValues bool) {
	const goType = `(?:interface \{\}|[\w.*\[\]])+`
	phrases := regexp.MustCompile(`nil pointer evaluating ` + goType + `|can't evaluate field \w+ in type ` + goType +
		`|wrong type for value; expected ` + goType + `; got ` + goType + `|invalid value; expected ` + goType +
		`|wrong number of args for \w+: want [\w ]+ got \d+|incompatible types for comparison|invalid type for comparison` +
		`|range can't iterate|can't give argument to non-function|index of (?:untyped nil|nil pointer)|len of (?:untyped nil|nil pointer)` +
		`|index out of range|nil pointer dereference|cannot parse template|interface \{\} is nil|on zero Value|[Ii]nvalid [Ss]emantic [Vv]ersion`)
	last := func(pattern *regexp.Regexp) string {
		if matches := pattern.FindAllStringSubmatch(text, -1); matches != nil {
			match := matches[len(matches)-1]
			return match[len(match)-1]
		}
		return ""
	}
	cause := cmp.Or(last(phrases), last(regexp.MustCompile(`error calling \w+`)))
	if name := last(regexp.MustCompile(`no template ("[^"\n]*")`)); name != "" {
		if cause = "it includes a template that is not defined"; r.isWritten(name) {
			cause = "no template is called " + name
		}
	}
	message = "the template fails"
	if action := last(regexp.MustCompile(`(?m) at <(.*?)>:(?: |$)`)); action != "" && r.isWritten(action) {
		message += " at " + oneLine(action)
	}
	if cause != "" {
		message += ": " + cause
	}
	return message, regexp.MustCompile(`\bnil\b|^invalid value|zero Value|got interface`).MatchString(cause)
}

// isWritten reports whether text stands in a template, and so is not from a value given to tpl.
func (r *renderer) isWritten(text string) bool {
	for name, file := range r.files {
		if strings.Contains(name, "/templates/") && bytes.Contains(file.text, []byte(text)) {
			return true
		}
	}
	return false
}

// asWritten finds the string in the templates that explains most of what
// `fail` or `required` said, and gives it with … for what printf filled in.
func (r *renderer) asWritten(said string) string {
	literals := regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|` + "`[^`]*`")
	verbs := regexp.MustCompile(`%[-+# 0-9.]*[a-zA-Z]`)
	best, bestLength := "", 0
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if !strings.Contains(name, "/templates/") {
			continue
		}
		for _, literal := range literals.FindAll(r.files[name].text, -1) {
			format, _ := strconv.Unquote(string(literal)) // what is not a Go string matches nothing
			pieces := verbs.Split(format, -1)
			length := len(strings.Join(pieces, ""))
			// A lone word inside the message could be a value that a template happens to mention.
			isSentence := format == said || strings.Contains(strings.TrimSpace(format), " ")
			if length > bestLength && isSentence && !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(said, piece) }) {
				best, bestLength = strings.Join(pieces, "…"), length
			}
		}
	}
	return best
}

// outputError places output that Helm cannot sort, since it is not YAML or not an object.
func (r *renderer) outputError(rendered map[string]string, err error) *manifest.Problem {
	var source string
	for name := range rendered {
		if strings.HasPrefix(err.Error(), "YAML parse error on "+name+": ") {
			source = name
		}
	}
	file := r.files[source]
	what := "the template"
	if file.name == "" {
		what = source
	}
	documents := releaseutil.SplitManifests(rendered[source])
	keys := slices.Collect(maps.Keys(documents))
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, key := range keys {
		text := documents[key]
		if _, _, err := releaseutil.SortManifests(map[string]string{source: text}, nil, nil); err == nil {
			continue
		}
		failure, line := broken(file.name, "%s renders something that is not a Kubernetes object", what), 1
		for _, document := range manifest.Parse([]byte(text)) {
			if fault := document.Broken; fault != nil {
				failure.Message, line = what+" renders invalid YAML: "+fault.Message, fault.Line
			} else if field := misshapenField(document.Value); field != nil {
				failure.Message = what + " renders a " + field.String() + " of the wrong type"
				line = document.Resources()[0].Locate(field, true).Line
			}
		}
		if file.name != "" {
			before, _, _ := strings.Cut(rendered[source], text)
			failure.Line = templateLine(string(file.text), rendered[source], strings.Count(before, "\n")+line)
		}
		return failure
	}
	return broken(file.name, "%s renders invalid YAML", what)
}

// misshapenField finds which of the fields that Helm reads has the wrong shape.
func misshapenField(object any) manifest.Path {
	scalars := []manifest.Path{manifest.Keys("apiVersion"), manifest.Keys("kind"), manifest.Keys("metadata", "name")}
	annotations := manifest.Keys("metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(manifest.Get[map[string]any](object, "metadata", "annotations"))) {
		scalars = append(scalars, annotations.Key(key))
	}
	for _, field := range scalars {
		if value, steps := field.Follow(object); steps == len(field) && (asMap(value) != nil || manifest.Get[[]any](value) != nil) {
			return field
		}
	}
	for _, field := range []manifest.Path{annotations[:1], annotations} {
		if value, steps := field.Follow(object); steps == len(field) && value != nil && asMap(value) == nil {
			return field
		}
	}
	return nil
}

// templateLine guesses which line of a template wrote a line of its output, by
// walking both and matching the literal text that each template line starts with.
func templateLine(template, output string, outputLine int) int {
	lines, outputLines := strings.Split(template, "\n"), strings.Split(output, "\n")
	matched := -1
	for _, written := range outputLines[:min(outputLine, len(outputLines))] {
		writes := func(line string) bool {
			literal, _, hasAction := strings.Cut(line, "{{")
			literal = strings.TrimRight(literal, " \r")
			return strings.Trim(literal, " -") != "" && (hasAction && strings.HasPrefix(written, literal) || literal == strings.TrimRight(written, " \r"))
		}
		if ahead := slices.IndexFunc(lines[matched+1:], writes); ahead >= 0 {
			matched += 1 + ahead
		} else if again := slices.IndexFunc(lines, writes); again >= 0 {
			matched = again // a range went round
		}
	}
	return max(matched, 0) + 1
}
