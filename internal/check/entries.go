package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/secret"
	"github.com/kubevet/kubevet/internal/trace"
)

// longestExcerpt keeps a minified file out of the report.
const longestExcerpt = 400

// draft is an entry that has its line, but has yet to be cleared of the target's Secret values.
type draft struct {
	entry
	// value is the text of the value at fault, if the message may quote it.
	value    string
	inSecret bool
}

// place traces issues to their lines. The drafts do not hold on to the resources.
func (x *examination) place(issues []issue) []draft {
	if len(issues) == 0 {
		return nil
	}
	// One notice stands for a whole group, so one line for it is enough.
	noticed := map[string]bool{}
	issues = keep(issues, func(found issue) bool {
		if found.Rule != finding.NoSchema || found.Severity != finding.Notice {
			return true
		}
		isRepeat := noticed[found.Message]
		noticed[found.Message] = true
		return !isRepeat
	})
	questions := make([]trace.Question, len(issues))
	for i, found := range issues {
		questions[i] = trace.Question{Item: found.Item, Path: found.Path, AtKey: found.AtKey, IsMinor: found.Severity == finding.Notice}
	}
	drafts := make([]draft, len(issues))
	for i, at := range x.tracer.Fields(x.target, questions) {
		found := issues[i]
		drafts[i] = draft{inSecret: secret.Is(found.Resource), entry: entry{
			Finding: finding.Finding{
				Severity: found.Severity, Rule: found.Rule, Place: at.Place, Approximate: at.Approximate,
				Message: found.Message, Path: found.Path.String(), Schema: found.Schema,
				Resource: &finding.Resource{APIVersion: found.APIVersion, Kind: found.Kind, Namespace: found.Namespace, Name: found.Name},
			},
			subject: strings.Join([]string{found.Group(), found.Kind, found.Namespace, found.Name, stablePath(found.Path, found.Object)}, "\n"),
			isValue: at.IsValue,
			gap:     found.gap,
		}}
		if value, steps := found.Path.Follow(found.Object); steps == len(found.Path) && !found.AtKey {
			drafts[i].value = fmt.Sprint(value)
		}
	}
	return drafts
}

// report adds excerpts, and hides a Secret's value that has also found its way into the field at fault.
func (x *examination) report(drafts []draft) {
	var lines lineReader
	for _, made := range drafts {
		made.Message = secret.Values(keep(x.secrets, func(one string) bool { return strings.Contains(made.value, one) })).Redact(made.Message)
		if made.Severity != finding.Notice && !made.inSecret && !made.Approximate {
			if line := lines.get(x.side, made.Place); len(line) <= longestExcerpt && !x.secrets.In(line) && !mayShowSecret(line) {
				made.Excerpt = line
			}
		}
		x.entries = append(x.entries, made.entry)
	}
}

// mayShowSecret guards a line that need not be the resource's alone, and so could hold a Secret that the target does not render.
func mayShowSecret(line string) bool {
	return strings.Contains(line, "Secret") && strings.Contains(line, "{")
}

// lineReader gives lines of files, splitting each file once in a row.
type lineReader struct {
	file  string
	lines [][]byte
}

func (r *lineReader) get(s *side, at finding.Place) string {
	if r.file != at.File {
		r.file, r.lines = at.File, bytes.Split(s.text(at.File), []byte("\n"))
	}
	if at.Line < 1 || at.Line > len(r.lines) {
		return ""
	}
	line := r.lines[at.Line-1]
	return string(bytes.TrimRight(line[:min(len(line), longestExcerpt+1)], "\r"))
}

// stablePath names list items by their names where they have one, so that an insertion does not make an old fault new.
func stablePath(path manifest.Path, object map[string]any) string {
	stable := slices.Clone(path)
	for i, step := range path {
		if !step.IsIndex {
			continue
		}
		item, _ := path[:i+1].Follow(object)
		stable[i] = manifest.Step{Key: manifest.Get[string](item, "name")}
	}
	return stable.String()
}

func (x *examination) addFaults(faults []render.Fault) {
	for _, fault := range faults {
		severity := finding.Error
		if x.target.MayBeTemplate && fault.Rule == finding.Syntax {
			severity = finding.Warning
		}
		x.addAt(fault.Place, severity, fault.Rule, fault.Message)
		x.entries[len(x.entries)-1].Path = fault.Path.String()
	}
}

func (o *outcome) addAt(at finding.Place, severity finding.Severity, rule finding.Rule, message string) {
	o.addPlaced(trace.Answer{Place: at}, severity, rule, message)
}

// addPlaced adds a finding about no resource. It gets no excerpt: nothing says that its line is free of Secrets.
func (o *outcome) addPlaced(at trace.Answer, severity finding.Severity, rule finding.Rule, message string) {
	o.entries = append(o.entries, entry{
		Finding: finding.Finding{Severity: severity, Rule: rule, Place: at.Place, Approximate: at.Approximate, Message: message},
		subject: strings.Join(strings.FieldsFunc(message, unicode.IsDigit), ""), // line numbers move
	})
}

func (o *outcome) addGap(at trace.Answer, gap finding.Gap) {
	o.addPlaced(at, finding.Notice, finding.NotChecked, gap.Reason)
	o.entries[len(o.entries)-1].gap = &gap
}
