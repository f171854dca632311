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
	isSaid := map[string]bool{}
	for i := range rep.Findings {
		if f := &rep.Findings[i]; f.Status != finding.Existing && (f.Severity != finding.Notice || options.ListsNotices) {
			fmt.Fprintln(out, findingText(f, colors))
			isSaid[f.Message] = true
		}
	}
	failures := slices.DeleteFunc(slices.Clone(rep.Failures), func(failure string) bool { return isSaid[failure] })
	if said := len(rep.Failures) - len(failures); said > 0 {
		failures = append(failures, count(said, "failure")+" among the notices above")
	}
	if !options.ListsNotices {
		var lines []string
		for _, row := range coverageRows(rep) {
			lines = append(lines, row.what+": "+Clip(row.why, maxMessage))
			for _, name := range row.names {
				lines = append(lines, "  "+name)
			}
		}
		writeSection(out, colors.paint(cyan, "Not checked")+" (--notices lists each with its line):", lines)
		failures = foldedFailures(failures)
	}
	writeSection(out, colors.paint(red, "Could not finish:"), failures)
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
	if text := leftOut(rep.Summary); text != "" {
		fmt.Fprintln(out, text)
	}
	fmt.Fprintf(out, "%s%s: %s\n", coverage(rep), since, colors.paint(verdict, tally(rep)))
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
	if f.Fix != nil {
		fmt.Fprintf(&text, "  %s %s\n", colors.paint(faint, "fix:"), inline(fixHint(f.Fix)))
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
