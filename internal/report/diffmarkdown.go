package report

import (
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// longestHunk keeps one large resource from crowding out the others, where room is short.
const longestHunk = 150

// diffMarkdown gives a diff in at most room bytes. Each list says what it had to leave out.
func diffMarkdown(d *finding.Diff, room int) string {
	var risks, gaps, folds []string
	for _, risk := range d.Risks {
		risks = append(risks, "⚠️ "+Prose(Clip(risk.Message, maxMessage))+" (in "+codeList(risk.Targets)+")")
	}
	for _, gap := range d.NotCompared {
		gaps = append(gaps, code(Clip(gap.Target, maxMessage))+": "+Prose(Clip(gap.Reason, maxMessage)))
	}
	for _, one := range d.Folded {
		folds = append(folds, foldText(one))
	}
	text := "\n**What this changes:** " + diffTally(d) + "\n"
	for _, list := range []section{{title: "Not compared", items: gaps}, {title: "Risks", items: risks}} {
		if len(list.items) > 0 {
			text += list.render(room / 5)
		}
	}
	text += versionTable(d, room/5)
	end := ""
	if len(folds) > 0 {
		end = "\n<sub>Not shown: " + strings.Join(folds, "; ") + ".</sub>\n"
	}
	return text + changeList(d.Changes, room-len(text)-len(end), room != math.MaxInt) + end
}

func codeList(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), targetsShown)] {
		shown = append(shown, code(Clip(name, longestLine)))
	}
	if len(names) > targetsShown {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-targetsShown)
	}
	return strings.Join(shown, ", ")
}

func versionTable(d *finding.Diff, room int) string {
	rows := versionRows(d)
	if len(rows) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("\n| Image or chart | Before | After | Targets |\n|---|---|---|---|\n")
	for i, row := range rows {
		cell := func(i int) string { return code(Clip(row[i], longestLine)) }
		line := tableRow(cell(0), cell(1), cell(2), cell(3))
		if table.Len()+len(line)+roomForEnd > room {
			fmt.Fprintf(&table, "\nand %d more, listed in the report file\n", len(rows)-i)
			break
		}
		table.WriteString(line + "\n")
	}
	return table.String()
}

// changeList folds each change away under its name. One that does not fit is left out, and the next is tried.
func changeList(changes []finding.Change, room int, cutsHunks bool) string {
	var text strings.Builder
	leftOut := 0
	for _, one := range changes {
		if entry := changeEntry(one, cutsHunks); text.Len()+len(entry)+roomForEnd <= room {
			text.WriteString(entry)
		} else {
			leftOut++
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&text, "\nand %s, listed in the report file\n", count(leftOut, "more change"))
	}
	return text.String()
}

func changeEntry(one finding.Change, cutsHunk bool) string {
	// Markdown does not count in a summary, and forges leave what is in <code> alone.
	inCode := func(text string) string {
		return "<code>" + html.EscapeString(inline(Clip(text, longestLine))) + "</code>"
	}
	where := "in " + inCode(one.Targets[0])
	if len(one.Targets) > 1 {
		where = "in " + count(len(one.Targets), "target")
	}
	mark := map[finding.Action]string{finding.Added: "🟢 Added", finding.Changed: "🟡 Changed", finding.Removed: "🔴 Removed", finding.Moved: "🔵 Moved"}[one.Action]
	body := ""
	if one.From != "" {
		body += "From " + code(Clip(one.From, longestLine)) + ".\n\n"
	}
	if len(one.Targets) > 1 {
		body += "In " + codeList(one.Targets) + ".\n\n"
	}
	var lines []string
	for i, line := range one.Hunk {
		if cutsHunk && i == longestHunk {
			lines = append(lines, fmt.Sprintf(" … %s in the report file", count(len(one.Hunk)-i, "more line")))
			break
		}
		lines = append(lines, Plain(Clip(line, longestLine)))
	}
	if hunk := strings.Join(lines, "\n"); hunk != "" {
		fence := backticks(hunk, 3)
		body += fence + "diff\n" + hunk + "\n" + fence + "\n\n"
	}
	if body == "" {
		return fmt.Sprintf("\n%s %s in %s\n", mark, code(Clip(resourceName(&one.Resource), longestLine)), codeList(one.Targets))
	}
	return fmt.Sprintf("\n<details><summary>%s %s %s</summary>\n\n%s</details>\n", mark, inCode(resourceName(&one.Resource)), where, body)
}
