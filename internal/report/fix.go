package report

import (
	"fmt"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// fixHint says what --fix would do.
func fixHint(fix *finding.Fix) string {
	if fix.EndLine > fix.Line || strings.TrimSpace(fix.Text) == strings.TrimSpace(fix.Old) {
		return "--fix moves it there"
	}
	return "--fix writes " + Clip(strings.TrimSpace(fix.Text), excerptWidth)
}

// Suggestion gives a finding that has a fix as Markdown, for a comment on the fix's lines that GitHub can apply.
func Suggestion(f *finding.Finding) string {
	return commentText(f) + fenced("suggestion", fixLines("", f.Fix.Text))
}

// fixDiff shows a fix where a forge cannot apply it.
func fixDiff(fix *finding.Fix) string {
	if fix == nil {
		return ""
	}
	return "\n\n`kubevet check --fix` makes this edit:" + fenced("diff", fixLines("-", fix.Old)+fixLines("+", fix.Text))
}

func fixLines(mark, text string) string {
	return mark + strings.NewReplacer("\r", "", "\n", "\n"+mark).Replace(text) + "\n"
}

// fenced puts lines in a code block that they cannot close.
func fenced(language, lines string) string {
	fence := backticks(lines, 3)
	return fmt.Sprintf("\n\n%s%s\n%s%s", fence, language, lines, fence)
}
