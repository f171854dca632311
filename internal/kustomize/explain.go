package kustomize

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/kubevet/kubevet/internal/repo"
)

// BuildError is a failed build.
type BuildError struct {
	// Dir holds the kustomization that failed or, if that is remote, the last local one before it.
	Dir string
	// Detail is all that kustomize said about it. It may quote a Secret, so it
	// serves to find the line at fault and must not be shown.
	Detail string
	Err    error
}

func (e *BuildError) Error() string { return e.Err.Error() }
func (e *BuildError) Unwrap() error { return e.Err }

// NeedsPlugin reports whether the build failed for want of a plugin.
func (e *BuildError) NeedsPlugin() bool { return errors.Is(e.Err, errPlugin) }

// explain cuts kustomize's error down to its cause. kustomize has no error
// types: it wraps text once for each level, and pastes whole patches in.
func (f *files) explain(err error) *BuildError {
	if own, isOwn := errors.AsType[*BuildError](f.err); isOwn {
		return own
	}
	failure := &BuildError{Dir: f.recipe.Dir, Detail: err.Error(), Err: f.err}
	// Components quote the error that they pass on.
	for strings.Contains(failure.Detail, `accumulateDirectory: "`) {
		_, quoted, _ := strings.Cut(failure.Detail, `accumulateDirectory: "`)
		failure.Detail = strings.NewReplacer(`\"`, `"`, `\n`, "\n", `\\`, `\`).Replace(strings.TrimSuffix(quoted, `"`))
	}
	levels := regexp.MustCompile(`(?:recursed accumulation of|couldn't make target for) path '(.*?)': `)
	text := failure.Detail
	for _, match := range levels.FindAllStringSubmatchIndex(text, -1) {
		if dir := text[match[2]:match[3]]; repo.Under(dir, checkoutDir) {
			failure.Dir = path.Clean("." + dir[len(checkoutDir):])
		}
		failure.Detail = text[match[1]:]
	}
	switch {
	case failure.Err != nil:
	case len(f.output.Plugins) > 0 || strings.Contains(text, "external plugins disabled") || strings.Contains(text, "unable to find plugin root"):
		failure.Err = errPlugin
	default:
		failure.Err = errors.New(brief(failure.Detail))
	}
	return failure
}

// brief keeps the words of an error and drops the content that it quotes.
func brief(text string) string {
	for _, rewrite := range [][2]string{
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
		{regexp.QuoteMeta(checkoutDir) + `/?`, ""},
		{`(\.\./)*/?` + regexp.QuoteMeta(mountPoint[1:]) + `download-\d+`, "(download)"},
		{`(\.\./)*/?` + regexp.QuoteMeta(mountPoint[1:]) + `generated-\d+(/chart)?`, "(chart)"},
	} {
		text = regexp.MustCompile(rewrite[0]).ReplaceAllString(text, rewrite[1])
	}
	const longest = 400
	if text = strings.TrimRight(text, ": "); len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
