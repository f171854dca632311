package git

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// pattern is one line of a .gitignore. go-git's matcher is not used because it
// takes "dir/**" to match dir itself, which hides files that "!" brings back.
type pattern struct {
	glob string
	// prefix is the folder of the .gitignore, with a slash. Only an anchored pattern needs it.
	prefix string
	// ending is the glob's literal end, which rules out most names at once.
	ending                        string
	anchored, negated, onlyFolder bool
}

func parsePatterns(prefix string, text []byte) []pattern {
	var patterns []pattern
	for line := range strings.Lines(string(manifest.Text(text))) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimRight(line, " "); strings.HasSuffix(trimmed, `\`) && trimmed != line {
			line = trimmed + " "
		} else {
			line = trimmed
		}
		if line == "" || line[0] == '#' {
			continue
		}
		p := pattern{prefix: prefix}
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.onlyFolder = strings.CutSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		line = strings.TrimPrefix(line, "/")
		if strings.HasSuffix(line, "/**") {
			line += "/*"
		}
		p.ending = line[strings.LastIndexAny(line, `*?]\/`)+1:]
		// Braces mean nothing to git.
		p.glob = strings.ReplaceAll(strings.ReplaceAll(line, "{", `\{`), "}", `\}`)
		if doublestar.ValidatePattern(p.glob) {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// isIgnored lets the last pattern that matches decide.
func isIgnored(patterns []pattern, name string, entry repo.Entry) bool {
	for _, p := range slices.Backward(patterns) {
		if p.onlyFolder && !entry.Type.IsDir() || !strings.HasSuffix(name, p.ending) {
			continue
		}
		subject := entry.Name
		if p.anchored {
			subject = name[len(p.prefix):]
		}
		if doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated
		}
	}
	return false
}
