// Package ignore hides the findings that the config file or a comment accepts,
// and reports the ignores that no longer hide anything.
package ignore

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/finding"
)

// Marker starts an ignore comment, which goes on: RULE[,RULE] REASON.
const Marker = "kubevet:ignore"

// Set is the ignores of one run. It is not safe for concurrent use.
type Set struct {
	configFile string
	configured []config.Ignore
	isUsed     []bool
	// comments maps the line that a comment covers to the comment.
	comments map[finding.Place][]*comment
	ordered  []*comment
}

type comment struct {
	finding.Place
	rules []finding.Rule
	// fault says why the comment has no effect.
	fault  string
	isUsed bool
}

// New starts from the ignores of the config file.
func New(configFile string, configured []config.Ignore) *Set {
	return &Set{configFile: configFile, configured: configured, isUsed: make([]bool, len(configured)), comments: map[finding.Place][]*comment{}}
}

var commentSyntax = regexp.MustCompile(`(^|\s)#\s*` + Marker + `\b\s*([\w,-]*)[\s:]*(.*)`)

// AddComments reads a file's comments. One after other text covers its own line; one that stands alone, the next line of content.
func (s *Set) AddComments(file string, text []byte) {
	if !bytes.Contains(text, []byte(Marker)) {
		return
	}
	var waiting []*comment
	for i, line := range strings.Split(string(text), "\n") {
		if match := commentSyntax.FindStringSubmatch(line); match != nil {
			found := parse(match[2], match[3])
			found.Place = finding.Place{File: file, Line: i + 1}
			waiting, s.ordered = append(waiting, found), append(s.ordered, found)
		}
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && len(waiting) > 0 {
			s.comments[finding.Place{File: file, Line: i + 1}], waiting = waiting, nil
		}
	}
}

func parse(rules, reason string) *comment {
	found := new(comment)
	for name := range strings.SplitSeq(rules, ",") {
		found.rules = append(found.rules, finding.Rule(name))
		if _, isKnown := finding.Rules()[finding.Rule(name)]; !isKnown {
			found.fault = fmt.Sprintf("there is no rule %q", name)
		}
	}
	if strings.Trim(reason, " \t\r-") == "" && found.fault == "" {
		found.fault = "it gives no reason"
	}
	return found
}

// Hides reports whether an ignore covers the finding, and notes that it was of use.
func (s *Set) Hides(f *finding.Finding) bool {
	hidden := false
	for _, found := range s.comments[finding.Place{File: f.File, Line: f.Line}] {
		if found.fault == "" && slices.Contains(found.rules, f.Rule) {
			found.isUsed, hidden = true, true
		}
	}
	for i, entry := range s.configured {
		if covers(entry, f) {
			s.isUsed[i], hidden = true, true
		}
	}
	return hidden
}

func covers(entry config.Ignore, f *finding.Finding) bool {
	return (entry.Rule == "" || entry.Rule == f.Rule) &&
		(entry.Path == "" || doublestar.MatchUnvalidated(entry.Path, f.File) || doublestar.MatchUnvalidated(strings.TrimSuffix(entry.Path, "/")+"/**", f.File)) &&
		(entry.Resource == "" || f.Resource != nil && doublestar.MatchUnvalidated(entry.Resource, f.Resource.Kind+"/"+f.Resource.Name))
}

// Complaints returns the faulty comments, and the ignores that hid nothing. An
// ignore can be called unused only if all that it could cover was checked:
// isCovered says so for a file's comments, and isComplete for the config's entries.
func (s *Set) Complaints(isCovered func(file string) bool, isComplete bool) []finding.Finding {
	var complaints []finding.Finding
	warn := func(rule finding.Rule, place finding.Place, message string) {
		complaints = append(complaints, finding.Finding{Severity: finding.Warning, Rule: rule, Place: place, Message: message})
	}
	for _, found := range s.ordered {
		if found.fault != "" {
			warn(finding.BadIgnore, found.Place, fmt.Sprintf("this comment ignores nothing, as %s; write # %s RULE REASON", found.fault, Marker))
		} else if !found.isUsed && isCovered(found.File) {
			warn(finding.UnusedIgnore, found.Place, "this comment matches no finding; remove it")
		}
	}
	for i, entry := range s.configured {
		if !s.isUsed[i] && isComplete {
			warn(finding.UnusedIgnore, finding.Place{File: s.configFile, Line: entry.Line}, "this ignore matches no finding; remove it")
		}
	}
	return complaints
}
