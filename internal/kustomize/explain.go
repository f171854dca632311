package kustomize

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// explain cuts kustomize's error down to its cause, and blames the kustomization that failed or, if that is
// remote, the last local one before it. kustomize has no error types: it wraps text once for each level, and pastes whole patches in.
func (f *files) explain(err error) *manifest.Problem {
	if own, isOwn := errors.AsType[*manifest.Problem](f.err); isOwn {
		return own
	}
	dir, text := f.recipe.Dir, err.Error()
	// Components quote the error that they pass on.
	for strings.Contains(text, quotingPhrase) {
		_, quoted, _ := strings.Cut(text, quotingPhrase)
		text = strings.NewReplacer(`\"`, `"`, `\n`, "\n", `\\`, `\`).Replace(strings.TrimSuffix(quoted, `"`))
	}
	detail := text
	levels := regexp.MustCompile(`(?:` + strings.Join(levelPhrases, "|") + `) path '(.*?)': `)
	for _, match := range levels.FindAllStringSubmatchIndex(text, -1) {
		if level := text[match[2]:match[3]]; repo.Under(level, checkoutDir) {
			dir = path.Clean("." + level[len(checkoutDir):])
		}
		detail = text[match[1]:]
	}
	problem := f.problem(dir, cmp.Or(f.err, errors.New(brief(detail))))
	problem.Correction = correctionOf(problem.Message)
	if problem.Clue = detail; f.err == nil && (strings.Contains(text, pluginPhrase) || f.lacksResources && saysAny(detail, noTargetPhrases)) {
		problem.Severity, problem.Rule, problem.Message = finding.Notice, finding.NotChecked, "it needs a kustomize plugin, which kubevet does not run"
	}
	return problem
}

// The phrases by which kustomize's errors are recognised. explain_test.go provokes each of them.
const (
	quotingPhrase      = `accumulateDirectory: "`
	pluginPhrase       = "external plugins disabled"
	repeatedPhrase     = "already defined"
	unknownFieldPhrase = `invalid Kustomization: json: unknown field "`
)

var (
	levelPhrases = []string{"recursed accumulation of", "couldn't make target for"}
	// noTargetPhrases are said of a resource or a field that a plugin could have made.
	noTargetPhrases = []string{"no matches for", "no resource matches", "nothing selected by", "does not exist; cannot merge", "does not match a config",
		"cannot be mapped to a field", "is missing for replacement source", "unable to find field", "missing value"}
	unnamedPhrases = []string{"missing kind", "missing metadata.name", "unable to parse SM or JSON patch"}
	// rewrites, in this order, take out wrappers and quoted content.
	rewrites = [][2]string{
		{"(?s)^.*trouble configuring builtin \\w+ with config: `.*\n`: ", ""},
		{`(?s)^accumulating resources: accumulation err='accumulating resources from '[^']*': read [^']*: it is not a regular file': `, ""},
		{`(?s)^accumulating resources: accumulation err='(.*)': must build at directory.*`, "$1"},
		{`^(accumulating (resources|components): )+`, ""},
		{`(?s)literal sources \[.*`, "a literal is not of the form KEY=value"},
		{`(?s)(has invalid utf8 bytes|node contents).*`, "$1"},
		{`(?s) (from )?\[patch: .*`, ""},
		{`(?s)^.*yaml: unmarshal errors:\s*(line \d+: )?`, ""},
		{"(?s)(cannot unmarshal !!\\w+) `.*?`", "$1"},
		{`(?s)resid\.ResId\{.*Kind:"(\w*)".*?Name:"([^"]*)".*\}`, "$1 $2"},
		{`(?s)(\n|map\[|\{|in object ).*`, ""},
	}
)

func saysAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// RefusesRepeatedKey reports whether a build failed on a key that is written twice.
func RefusesRepeatedKey(problem manifest.Problem) bool {
	return problem.Rule == finding.BuildFailed && strings.Contains(problem.Message, repeatedPhrase)
}

// problem blames the kustomization in dir for an error, unless the error has a place of its own.
func (f *files) problem(dir string, err error) *manifest.Problem {
	problem := repo.Problem("", err)
	if own, isOwn := errors.AsType[*manifest.Problem](err); isOwn {
		problem = *own
	}
	problem.File = cmp.Or(problem.File, FileIn(f.env.Tree, dir))
	problem.Unfinished = problem.Unfinished || repo.IsAbsent(err)
	return &problem
}

// brief keeps the words of an error and drops the content that it quotes.
func brief(text string) string {
	ownFolders := [][2]string{
		{regexp.QuoteMeta(checkoutDir) + `/?`, ""},
		{`(\.\./)*/?` + regexp.QuoteMeta(mountPoint[1:]) + `download-\d+`, "(download)"},
		{`(\.\./)*/?` + regexp.QuoteMeta(mountPoint[1:]) + `generated-\d+(/chart)?`, "(chart)"},
	}
	for _, rewrite := range slices.Concat(rewrites, ownFolders) {
		text = regexp.MustCompile(rewrite[0]).ReplaceAllString(text, rewrite[1])
	}
	const longest = 400
	if text = strings.TrimRight(text, ": "); len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
