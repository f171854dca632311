package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// longestLine keeps a minified file in a ConfigMap out of a hunk. JSON holds all of it.
const longestLine = 300

// WriteDiff writes what a change does as text, JSON or Markdown.
func WriteDiff(w io.Writer, d *finding.Diff, options Options) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var err error
	switch options.Format {
	case "text":
		writeDiffText(out, d, palette{options.Color})
	case "json":
		err = writeJSON(out, d)
	case "markdown":
		_, err = out.WriteString(strings.TrimPrefix(diffMarkdown(d, math.MaxInt), "\n"))
	default:
		return fmt.Errorf("a diff has no format %q; use text, markdown or json", options.Format)
	}
	return cmp.Or(err, out.Flush())
}

// diffTally sums a diff up in one sentence.
func diffTally(d *finding.Diff) string {
	counts, targets := map[finding.Action]int{}, map[string]bool{}
	for _, one := range d.Changes {
		counts[one.Action] += len(one.Targets)
		for _, target := range one.Targets {
			targets[target] = true
		}
	}
	var parts []string
	for _, action := range []finding.Action{finding.Changed, finding.Added, finding.Removed, finding.Moved} {
		if counts[action] > 0 && parts == nil {
			parts = []string{count(counts[action], "resource") + " " + string(action)}
		} else if counts[action] > 0 {
			parts = append(parts, fmt.Sprint(counts[action], " ", action))
		}
	}
	text := strings.Join(parts, ", ") + " in " + count(len(targets), "target")
	switch {
	case !d.ChangesAnything() && len(d.NotCompared) > 0:
		text = strings.TrimSuffix("Nothing changes in what could be compared; "+strings.Join(parts, ""), "; ")
	case !d.ChangesAnything():
		text = strings.TrimSuffix("Nothing deployed changes; "+strings.Join(parts, ""), "; ")
	case parts == nil:
		text = "Only routine fields change"
	}
	return text + "."
}

// versionRows gives the name, old version, new version and targets of each chart and image.
func versionRows(d *finding.Diff) (rows [][4]string) {
	add := func(name string, v finding.Versions) {
		rows = append(rows, [4]string{name, shortDigest(cmp.Or(v.Before, "none")), shortDigest(cmp.Or(v.After, "none")), some(v.Targets)})
	}
	for _, one := range d.Charts {
		add("chart "+one.Chart, one.Versions)
	}
	for _, one := range d.Images {
		add(one.Image, one.Versions)
	}
	return rows
}

func shortDigest(version string) string {
	const prefix, kept = "sha256:", 12
	if i := strings.Index(version, prefix); i >= 0 && !strings.Contains(version, ",") {
		return Clip(version, i+len(prefix)+kept+len("…"))
	}
	return version
}

func foldText(one finding.Fold) string {
	return fmt.Sprintf("%s: %s in %s", one.What, count(one.Fields, "field"), count(one.Resources, "resource"))
}

func writeDiffText(out *bufio.Writer, d *finding.Diff, colors palette) {
	var risks, versions, folds, gaps []string
	for _, risk := range d.Risks {
		risks = append(risks, risk.Message+" ("+some(risk.Targets)+")")
	}
	for _, row := range versionRows(d) {
		versions = append(versions, fmt.Sprintf("%s: %s → %s (%s)", row[0], row[1], row[2], row[3]))
	}
	for _, one := range d.Folded {
		folds = append(folds, foldText(one))
	}
	for _, gap := range d.NotCompared {
		gaps = append(gaps, gap.Target+": "+gap.Reason)
	}
	writeSection(out, colors.paint(yellow, "Risks:"), risks)
	writeSection(out, colors.paint(bold, "Images and charts:"), versions)
	for _, one := range d.Changes {
		where := "in " + some(one.Targets)
		if one.From != "" {
			where = "from " + one.From + " to " + some(one.Targets)
		}
		fmt.Fprintln(out, colors.paint(bold, Plain(fmt.Sprint(one.Action, " ", resourceName(&one.Resource)))), colors.paint(faint, inline(where)))
		for _, line := range one.Hunk {
			if line = Plain(Clip(line, longestLine)); line[0] != ' ' {
				line = colors.paint(map[byte]string{'+': "32", '-': "31"}[line[0]], line)
			}
			fmt.Fprintln(out, "  "+line)
		}
		fmt.Fprintln(out)
	}
	writeSection(out, colors.paint(bold, "Folded:"), folds)
	writeSection(out, colors.paint(red, "Not compared:"), gaps)
	fmt.Fprintln(out, diffTally(d))
}
