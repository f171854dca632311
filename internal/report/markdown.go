package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// roomForEnd is kept free for saying that a list was cut.
const roomForEnd = 100

// Page says how to lay a report out in Markdown.
type Page struct {
	FailOn finding.Threshold
	// ListsNotices is as in Options.
	ListsNotices bool
	// Name tells the reports of several steps apart.
	Name string
	// Link gives the address of a finding's line. It may be nil.
	Link func(*finding.Finding) string
	// Command reproduces the run.
	Command []string
	// Limit bounds the page in bytes; 0 means no bound. Lists that are cut say so.
	Limit int
}

// section is a list under a title, which may be folded away.
type section struct {
	title  string
	folded bool
	// followsDiff places it after what the change does, as all folded ones are.
	followsDiff bool
	// header, if set, makes a table of it, with the items as its rows.
	header string
	items  []string
}

// Markdown gives the report as one page.
func Markdown(rep *finding.Report, page Page) string {
	head, foot := page.head(rep), page.foot()
	sections := page.sections(rep)
	room := math.MaxInt
	if page.Limit > 0 {
		room = page.Limit - len(head) - len(foot)
	}
	changes := ""
	if d := rep.Diff; d != nil && (!d.IsEmpty() || len(d.NotCompared) > 0) {
		// It has a third of the page for sure, and what the findings leave.
		share := room
		for i := 0; i < len(sections) && page.Limit > 0; i++ {
			share -= min(len(sections[i].render(room)), room/2)
		}
		changes = diffMarkdown(d, max(share, room/3))
		room -= len(changes)
	}
	// Short sections take what they need and the long ones share the rest,
	// so that a thousand findings cannot crowd out what was not checked.
	order := make([]*section, len(sections))
	for i := range sections {
		order[i] = &sections[i]
	}
	slices.SortStableFunc(order, func(a, b *section) int { return cmp.Compare(a.weight(), b.weight()) })
	rendered := map[*section]string{}
	for i, s := range order {
		share := room / (len(order) - i)
		if s.folded && page.Limit > 0 {
			share = min(share, page.Limit/8)
		}
		rendered[s] = s.render(share)
		room -= len(rendered[s])
	}
	text := head
	for i := range sections {
		if sections[i].folded || sections[i].followsDiff {
			text, changes = text+changes, ""
		}
		text += rendered[&sections[i]]
	}
	return text + changes + foot
}

func (p Page) head(rep *finding.Report) string {
	mark, name, since, found, risks := "✅", "", "", tally(rep), 0
	if rep.Diff != nil && len(rep.Diff.Risks) > 0 {
		risks = len(rep.Diff.Risks)
		found += ", " + count(risks, "risk")
	}
	switch {
	case rep.ExitCode(p.FailOn) != 0:
		mark = "❌"
	case Count(rep, finding.Error)+Count(rep, finding.Warning)+len(rep.Loosened)+risks > 0:
		mark = "⚠️"
	}
	if p.Name != "" {
		name = " " + code(Clip(p.Name, 200))
	}
	if rep.Base != "" {
		since = " against " + code(ShortCommit(rep.Base))
	}
	return fmt.Sprintf("### %s kubevet%s: %s\n\n%s%s.%s\n", mark, name, found, coverage(rep), since, strings.TrimRight(" "+leftOut(rep.Summary), " "))
}

func (p Page) foot() string {
	if len(p.Command) == 0 {
		return ""
	}
	command := Plain(Clip(shellLine(p.Command), 4000))
	fence := backticks(command, 3)
	return fmt.Sprintf("\nTo reproduce:\n\n%ssh\n%s\n%s\n", fence, command, fence)
}

func (p Page) sections(rep *finding.Report) []section {
	var errors, warnings, notices, existing, fixed []string
	for i := range rep.Findings {
		switch f := &rep.Findings[i]; {
		case f.Severity == finding.Notice:
			notices = append(notices, p.item(f))
		case f.Status == finding.Existing:
			existing = append(existing, p.item(f))
		case f.Severity == finding.Error:
			errors = append(errors, p.item(f)+detailLine("  \n  ", f))
		default:
			warnings = append(warnings, p.item(f)+detailLine("  \n  ", f))
		}
	}
	for _, f := range rep.Fixed {
		f.Status = finding.Fixed
		fixed = append(fixed, p.item(&f))
	}
	notChecked, failures := section{title: "Not checked", folded: true, items: notices}, rep.Failures
	if !p.ListsNotices {
		notChecked, failures = coverageTable(rep), foldedFailures(failures)
	}
	errorTitle, warningTitle := "Errors", "Warnings"
	if rep.Base != "" {
		errorTitle, warningTitle = "New errors", "New warnings"
	}
	return slices.DeleteFunc([]section{
		{title: "Could not finish", items: remarks("❌", failures)},
		{title: "This change loosens the settings", items: remarks("⚠️", rep.Loosened)},
		{title: errorTitle, items: errors},
		{title: warningTitle, items: warnings},
		{title: "Notes", followsDiff: true, items: remarks("ℹ️", rep.Notes)},
		{title: "Fixed", folded: true, items: fixed},
		{title: "Existing", folded: true, items: existing},
		notChecked,
	}, func(s section) bool { return len(s.items) == 0 })
}

// coverageTable is folded away, unless it names a resource that the change edits.
func coverageTable(rep *finding.Report) section {
	table := section{title: "Not checked", header: "| What | Which | Why |\n|---|---|---|\n", folded: !slices.ContainsFunc(rep.Findings, func(f finding.Finding) bool {
		return f.Rule == finding.NoSchema && f.Severity == finding.Notice && f.Status == finding.New
	})}
	for _, row := range coverageRows(rep) {
		const mostNames = 30
		var names []string
		for _, name := range row.names[:min(len(row.names), mostNames)] {
			names = append(names, code(Clip(name, longestLine)))
		}
		if len(row.names) > mostNames {
			names = append(names, fmt.Sprintf("and %d more", len(row.names)-mostNames))
		}
		table.items = append(table.items, tableRow(row.what, strings.Join(names, "<br>"), Prose(Clip(row.why, maxMessage))))
	}
	return table
}

// tableRow joins cells. A bar would end one, even in a code span.
func tableRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + strings.ReplaceAll(cell, "|", "¦") + " |"
	}
	return row
}

// remarks puts a mark before each text, so that none starts a block of its own.
func remarks(mark string, texts []string) []string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = mark + " " + Prose(Clip(text, maxMessage))
	}
	return items
}

func (p Page) item(f *finding.Finding) string {
	return p.Place(f) + ": " + message(f)
}

// Place gives a finding's file and line, as a link when the page has one.
func (p Page) Place(f *finding.Finding) string {
	place := code(Location(finding.Place{File: cmp.Or(f.File, "."), Line: f.Line}))
	if p.Link == nil || f.File == "" {
		return place
	}
	return "[" + place + "](" + p.Link(f) + ")"
}

func message(f *finding.Finding) string {
	return Prose(Clip(f.Message, maxMessage)) + " (" + code(string(f.Rule)) + ")"
}

func detailLine(separator string, f *finding.Finding) string {
	var parts []string
	for _, d := range details(f) {
		parts = append(parts, d.label+" "+code(d.text))
	}
	if len(parts) == 0 {
		return ""
	}
	return separator + strings.Join(parts, " · ")
}

// Comment gives one finding as Markdown, for a comment on its line.
func Comment(f *finding.Finding) string { return commentText(f) + fixDiff(f.Fix) }

func commentText(f *finding.Finding) string {
	return "**kubevet " + string(f.Severity) + ":** " + message(f) + detailLine("\n\n", f)
}

// weight orders sections for sharing out room: folded ones first, then by size.
func (s *section) weight() int {
	size := 0
	for _, item := range s.items {
		size += len(item)
	}
	if s.folded {
		size += math.MinInt32
	}
	return size
}

func (s *section) render(room int) string {
	var text strings.Builder
	end := ""
	if s.folded {
		fmt.Fprintf(&text, "\n<details><summary>%s (%d)</summary>\n\n", s.title, len(s.items))
		end = "\n</details>\n"
	} else {
		fmt.Fprintf(&text, "\n**%s**\n\n", s.title)
	}
	bullet := "- "
	if text.WriteString(s.header); s.header != "" {
		bullet = ""
	}
	for i, item := range s.items {
		if text.Len()+len(item)+roomForEnd > room {
			fmt.Fprintf(&text, "- and %d more, listed in the report file\n", len(s.items)-i)
			break
		}
		text.WriteString(bullet + item + "\n")
	}
	return text.String() + end
}
