package forge

import (
	"strconv"
	"strings"
)

// Diff gives, for each file of the head, the runs of lines that its hunks show.
type Diff map[string][]span

type span struct{ first, count int }

// Shows reports whether a line of the head lies in a hunk.
func (d Diff) Shows(file string, line int) bool { return d.ShowsAll(file, line, line) }

// ShowsAll reports whether a range of the head's lines lies in one hunk.
func (d Diff) ShowsAll(file string, first, last int) bool {
	for _, hunk := range d[file] {
		if first >= hunk.first && last-hunk.first < hunk.count {
			return true
		}
	}
	return false
}

// parseDiff reads the output of git diff.
func parseDiff(text string) Diff {
	diff := Diff{}
	diff.read("", text)
	return diff
}

// read adds the hunks of a patch. They belong to file until a header names another.
func (d Diff) read(file, patch string) {
	// Lines are counted off, because an added line "++ b/x" looks just like a header.
	remaining := 0
	for line := range strings.SplitSeq(patch, "\n") {
		switch {
		case strings.HasPrefix(line, "diff --git "):
			file, remaining = "", 0
		case strings.HasPrefix(line, "@@ -"):
			hunk := parseHunkHeader(line)
			if remaining = hunk.count; remaining > 0 && file != "" {
				d[file] = append(d[file], hunk)
			}
		case remaining > 0:
			if !strings.HasPrefix(line, "-") && !strings.HasPrefix(line, `\`) {
				remaining--
			}
		case strings.HasPrefix(line, "+++ "):
			file = parseFileName(line[len("+++ "):])
		}
	}
}

// parseHunkHeader reads the new side of "@@ -1,2 +3,4 @@". A damaged one covers nothing.
func parseHunkHeader(line string) span {
	_, rest, _ := strings.Cut(line, " +")
	numbers, _, _ := strings.Cut(rest, " ")
	firstText, countText, hasCount := strings.Cut(numbers, ",")
	if !hasCount {
		countText = "1"
	}
	first, firstErr := strconv.Atoi(firstText)
	count, countErr := strconv.Atoi(countText)
	if firstErr != nil || countErr != nil || first < 1 || count < 1 {
		return span{}
	}
	return span{first, count}
}

// parseFileName reads "b/name". Git ends a name that has a space with a tab, and quotes odd ones as C does.
func parseFileName(text string) string {
	text = strings.TrimSuffix(text, "\t")
	if unquoted, err := strconv.Unquote(text); err == nil {
		text = unquoted
	}
	if name, found := strings.CutPrefix(text, "b/"); found {
		return name
	}
	return ""
}
