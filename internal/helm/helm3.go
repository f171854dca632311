package helm

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// This file takes from Helm 4's engine what would let a chart pass that Helm 3 refuses.

// newFunctions are the template functions that Helm 3.19 lacks.
var newFunctions = []string{
	"mustToYaml", "mustToToml", "mustToDuration", "durationRoundTo", "durationTruncateTo", "durationNanoseconds", "durationMicroseconds",
	"durationMilliseconds", "durationSeconds", "durationMinutes", "durationHours", "durationDays", "durationWeeks",
}

// mentionsNewFunction searches only for how the names start, as a template may hold megabytes of CRDs.
func mentionsNewFunction(text []byte) bool {
	for _, start := range []string{"mustTo", "duration"} {
		for _, rest, found := bytes.Cut(text, []byte(start)); found; _, rest, found = bytes.Cut(rest, []byte(start)) {
			if slices.ContainsFunc(newFunctions, func(name string) bool {
				end, fits := strings.CutPrefix(name, start)
				return fits && bytes.HasPrefix(rest, []byte(end))
			}) {
				return true
			}
		}
	}
	return false
}

// checkFunctions parses each template that mentions such a function, with every other word defined. Its error has the engine's form.
func checkFunctions(c *chart.Chart) error {
	for _, file := range c.Templates {
		if !mentionsNewFunction(file.Data) || c.Metadata.Type == "library" && !strings.HasPrefix(path.Base(file.Name), "_") {
			continue
		}
		text, defined := string(file.Data), map[string]any{}
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			defined[word] = true
		}
		for _, name := range newFunctions {
			delete(defined, name)
		}
		_, err := parse.Parse(path.Join(c.ChartFullPath(), file.Name), text, "", "", defined)
		if place, cause, found := strings.Cut(strings.TrimPrefix(fmt.Sprint(err), "template: "), ": function "); found {
			return fmt.Errorf("parse error at (%s): function %s", place, cause)
		}
	}
	for _, sub := range c.Dependencies() {
		if err := checkFunctions(sub); err != nil {
			return err
		}
	}
	return nil
}

// chartInfo is .Chart as Helm 3 has it. In Helm 4's map a misspelt field is empty rather than an error.
type chartInfo struct {
	chart.Metadata
	IsRoot bool
}

// restoreChartInfo gives every chart a template that replaces its .Chart, and adds the function
// that these call. The engine has no hook for it, but runs the deepest templates first.
func restoreChartInfo(root *chart.Chart, functions template.FuncMap) {
	var infos []chartInfo
	var add func(c *chart.Chart)
	add = func(c *chart.Chart) {
		first := &common.File{Name: "templates/" + strings.Repeat("first/", 64) + "chart", Data: fmt.Appendf(nil, "{{ kubevetSetChart . %d }}", len(infos))}
		c.Templates, infos = append(slices.Clip(c.Templates), first), append(infos, chartInfo{*c.Metadata, c.IsRoot()})
		for _, sub := range c.Dependencies() {
			add(sub)
		}
	}
	add(root)
	functions["kubevetSetChart"] = func(scope map[string]any, i int) string {
		scope["Chart"] = infos[i]
		return ""
	}
}
