package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

const (
	targetsShown = 3
	relatedShown = 5
	// maxMessage bounds a message that people read; JSON holds all of it.
	maxMessage = 2000
)

// Location gives a place as file:line:column, without the parts that are unknown.
func Location(place finding.Place) string {
	location := place.File
	if place.Line > 0 {
		location += ":" + strconv.Itoa(place.Line)
		if place.Column > 0 {
			location += ":" + strconv.Itoa(place.Column)
		}
	}
	return location
}

// Describe gives a finding's message and details as log-safe lines.
func Describe(f *finding.Finding) string {
	lines := []string{Plain(Clip(f.Message, maxMessage))}
	for _, d := range details(f) {
		lines = append(lines, d.label+": "+inline(d.text))
	}
	return strings.Join(lines, "\n")
}

// Clip cuts text to at most limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// detail is a fact that goes with a message. Its text is not yet made safe.
type detail struct{ label, text string }

func details(f *finding.Finding) []detail {
	var all []detail
	add := func(label, text string) {
		if text != "" {
			all = append(all, detail{label, Clip(text, 400)})
		}
	}
	add("resource", resourceName(f.Resource))
	add("field", f.Path)
	if len(f.Targets) == 1 && f.Targets[0] != f.File {
		add("target", f.Targets[0])
	} else if len(f.Targets) > 1 {
		add("targets", some(f.Targets))
	}
	for _, other := range f.Related[:min(len(f.Related), relatedShown)] {
		add("related", strings.TrimSuffix(Location(finding.Place{File: other.File, Line: other.Line})+": "+other.Message, ": "))
	}
	if more := len(f.Related) - relatedShown; more > 0 {
		add("related", fmt.Sprintf("and %d more", more))
	}
	add("schema", f.Schema)
	if f.Approximate {
		add("line", "approximate")
	}
	return all
}

func resourceName(r *finding.Resource) string {
	switch {
	case r == nil:
		return ""
	case r.Name == "":
		return r.Kind
	case r.Namespace == "":
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

func some(names []string) string {
	if len(names) <= targetsShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:targetsShown], ", "), len(names)-targetsShown)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func gapReason(gap finding.Gap) string {
	if gap.Partial {
		return "partly checked: " + gap.Reason
	}
	return gap.Reason
}

// ShortCommit abbreviates a commit's name as forges do.
func ShortCommit(commit string) string { return commit[:min(len(commit), 10)] }

// coverage says how much was checked.
func coverage(rep *finding.Report) string {
	return fmt.Sprintf("Checked %s in %s", count(rep.Summary.Resources, "resource"), count(rep.Summary.Targets, "target"))
}

// Count counts the findings of a severity that the base did not already have.
func Count(rep *finding.Report, severity finding.Severity) int {
	n := 0
	for i := range rep.Findings {
		if f := &rep.Findings[i]; f.Severity == severity && f.Status != finding.Existing {
			n++
		}
	}
	return n
}

// tally says what was found.
func tally(rep *finding.Report) string {
	adjective := ""
	if rep.Base != "" {
		adjective = "new "
	}
	text := count(Count(rep, finding.Error), adjective+"error") + ", " + count(Count(rep, finding.Warning), adjective+"warning")
	if n := rep.Summary.Existing; n > 0 {
		text += fmt.Sprintf(", %d existing", n)
	}
	if n := rep.Summary.Fixed; n > 0 {
		text += fmt.Sprintf(", %d fixed", n)
	}
	return text
}
