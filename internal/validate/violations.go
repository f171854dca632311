package validate

import (
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema/generic"
)

// explainViolations is explain for a kind known only by a JSON Schema.
func (c *resourceCheck) explainViolations(violations []generic.Violation) {
	if len(c.unlisted) > 0 {
		for _, violation := range violations {
			c.leaveOut(violation.Path, string(violation.Rule))
		}
		return
	}
	slices.SortStableFunc(violations, func(a, b generic.Violation) int { return comparePaths(a.Path, b.Path) })
	// Unknown fields come first, since a misspelt one also goes missing.
	for _, violation := range violations {
		if violation.Rule != finding.UnknownField || slices.ContainsFunc(c.guessed, violation.Path.HasPrefix) {
			continue
		}
		found := mistake{rule: violation.Rule, path: violation.Path, value: c.written(violation.Path), node: c.nodeAt(violation.Path[:len(violation.Path)-1])}
		if c.waiveMistake(found) {
			continue
		}
		message := "unknown field " + quote(lastKey(found.path))
		var correction manifest.Correction
		if found.node != nil {
			guesses := c.guesses(found)
			if correction = c.fieldCorrection(found, guesses); len(guesses) > 0 {
				message += "; " + guesses[0].hint
				c.guessed = append(c.guessed, guesses[0].path)
			}
		}
		c.refuse(found.rule, found.path, true, message)
		c.correct(correction)
	}
	for _, violation := range violations {
		path := violation.Path
		written := c.written(path)
		switch {
		case violation.Rule == finding.UnknownField || slices.ContainsFunc(c.guessed, path.HasPrefix):
		case c.scope.Partial && violation.Rule != finding.WrongType:
		case c.isPlaceholder(written):
			c.waive(path)
		case violation.Rule == finding.MissingField:
			c.refuse(violation.Rule, path, false, "missing required field "+quote(lastKey(path)))
		case violation.Rule == finding.WrongType:
			message, _ := c.wrongType(path, written, violation.Allowed)
			c.refuse(violation.Rule, path, false, message)
			c.correct(typeCorrection(written, violation.Allowed))
		case violation.Allowed != nil:
			c.refuse(violation.Rule, path, false, c.unsupported(path, written, violation.Allowed))
			c.correct(valueCorrection(written, violation.Allowed))
		case c.hides(path):
			c.refuse(violation.Rule, path, false, c.invalid(path, nil, ""))
		default:
			c.refuse(violation.Rule, path, false, c.invalid(path, written, violation.Detail))
		}
	}
}
