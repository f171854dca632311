package report

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kubevet/kubevet/internal/finding"
)

// Select Graphic Rendition codes.
const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
	cyan   = "1;36"
)

// excerptWidth bounds the source shown, as minified JSON is one long line.
const excerptWidth = 160

type palette struct{ enabled bool }

func (p palette) paint(code, text string) string {
	if !p.enabled {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func severityColor(severity finding.Severity) string {
	switch severity {
	case finding.Error:
		return red
	case finding.Warning:
		return yellow
	default:
		return cyan
	}
}

func writeText(out *bufio.Writer, rep *finding.Report, options Options) {
	colors := palette{options.Color}
	failures := failureReasons{rep.Failures, map[string]string{}}
	shown, otherKinds := groupKinds(rep.Findings)
	for i, f := range shown {
		if f.Rule == finding.NotChecked {
			f.Message = failures.once(f.Message, Location(f.Place))
		}
		fmt.Fprint(out, findingText(&f, colors))
		if kinds := slices.Compact(slices.Sorted(slices.Values(otherKinds[i]))); len(kinds) > 0 {
			fmt.Fprintf(out, "  %s %s\n", colors.paint(faint, "also without a schema:"), inline(strings.Join(kinds, ", ")))
		}
		fmt.Fprintln(out)
	}
	gaps := make([]string, len(rep.NotChecked))
	for i, gap := range rep.NotChecked {
		gaps[i] = gap.Target + ": " + failures.once(gapReason(gap), gap.Target)
	}
	unfinished := make([]string, len(rep.Failures))
	for i, failure := range rep.Failures {
		unfinished[i] = failures.once(failure, "")
	}
	writeSection(out, colors.paint(cyan, "Not checked:"), gaps)
	writeSection(out, colors.paint(red, "Could not finish:"), unfinished)
	writeSection(out, colors.paint(yellow, "This change loosens the settings:"), rep.Loosened)
	writeSection(out, colors.paint(bold, "Notes:"), rep.Notes)

	verdict := green
	if rep.ExitCode(options.FailOn) != 0 {
		verdict = red
	}
	since := ""
	if rep.Base != "" {
		since = " against " + inline(ShortCommit(rep.Base))
	}
	fmt.Fprintf(out, "%s%s: %s\n", coverage(rep), since, colors.paint(verdict, tally(rep)))
}

// groupKinds returns the findings that the base did not have. Notices of kinds
// without a schema all give the same remedy, so the first of an API group stands for the others,
// whose kinds are given under its index.
func groupKinds(findings []finding.Finding) (shown []finding.Finding, others map[int][]string) {
	first, others := map[string]int{}, map[int][]string{}
	for _, f := range findings {
		if f.Status == finding.Existing {
			continue
		}
		if f.Rule == finding.NoSchema && f.Severity == finding.Notice && f.Resource != nil {
			group, _, _ := strings.Cut(f.Resource.APIVersion, "/")
			if i, isKnown := first[group]; isKnown {
				others[i] = append(others[i], f.Resource.Kind)
				continue
			}
			first[group] = len(shown)
		}
		shown = append(shown, f)
	}
	return shown, others
}

// failureReasons keeps a report from repeating why some work could not be done.
type failureReasons struct {
	all []string
	// givenFor maps a reason to the place or target under which it stands.
	givenFor map[string]string
}

// once returns text, or refers to an earlier line if that gave the failure that text ends in.
func (r failureReasons) once(text, subject string) string {
	for _, reason := range r.all {
		if before, isGiven := strings.CutSuffix(text, reason); isGiven {
			if earlier := r.givenFor[reason]; earlier != "" {
				return before + "see " + earlier + " above"
			}
			r.givenFor[reason] = subject
		}
	}
	return text
}

// writeSection writes lines under a title, if there are any.
func writeSection(out *bufio.Writer, title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(out, title)
	for _, line := range lines {
		fmt.Fprintln(out, "  "+Plain(line))
	}
	fmt.Fprintln(out)
}

// findingText gives a finding's lines, each with its line break.
func findingText(f *finding.Finding, colors palette) string {
	var text strings.Builder
	color := severityColor(f.Severity)
	if f.File != "" {
		// The colon goes through Plain too: it could complete a "::".
		text.WriteString(colors.paint(bold, Plain(Location(f.Place)+":")) + " ")
	}
	fmt.Fprintf(&text, "%s %s %s\n", colors.paint(color, string(f.Severity)+":"),
		inline(Clip(f.Message, maxMessage)), colors.paint(faint, "["+string(f.Rule)+"]"))
	if f.Excerpt != "" {
		number := strconv.Itoa(f.Line)
		source, indent := excerpt(f)
		fmt.Fprintf(&text, "  %s %s\n", colors.paint(faint, number+" |"), source)
		if f.Column > 0 {
			fmt.Fprintf(&text, "  %s %*s%s\n", colors.paint(faint, strings.Repeat(" ", len(number))+" |"), indent, "", colors.paint(color, "^"))
		}
	}
	for _, d := range details(f) {
		fmt.Fprintf(&text, "  %s %s\n", colors.paint(faint, d.label+":"), inline(d.text))
	}
	return text.String()
}

// excerpt gives the part of the source line around the column, and how many characters precede the column in it.
func excerpt(f *finding.Finding) (source string, indent int) {
	line := []rune(strings.ReplaceAll(strings.TrimRight(f.Excerpt, "\r\n"), "\t", " "))
	at := min(max(f.Column-1, 0), len(line))
	from := max(0, min(at-excerptWidth/2, len(line)-excerptWidth))
	to := min(len(line), from+excerptWidth)
	before, after := string(line[from:at]), string(line[at:to])
	if from > 0 {
		before = "…" + before
	}
	if to < len(line) {
		after += "…"
	}
	return inline(before + after), utf8.RuneCountInString(inline(before))
}
