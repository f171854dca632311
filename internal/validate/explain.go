package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema/generic"
	"github.com/kubevet/kubevet/internal/spelling"
	"github.com/kubevet/kubevet/internal/validate/custom"
)

// explain turns the server's refusals into problems, one for each mistake.
func (c *resourceCheck) explain(failures []custom.Failure) {
	if len(failures) == 0 {
		return
	}
	slices.SortStableFunc(failures, func(a, b custom.Failure) int {
		return cmp.Or(comparePaths(a.At, b.At), cmp.Compare(a.Err.Field, b.Err.Field))
	})
	var all []located
	unexplained := 0
	for _, failure := range failures {
		if unexplained == mostFaults || len(c.unlisted) > 0 {
			c.leaveOut(failure.At, failure.Err.Field+" "+string(failure.Err.Type)+" "+failure.Rule)
			continue
		}
		found := c.locate(failure, all)
		if c.followsFromMistake(found) {
			continue
		}
		placeholder := c.placeholderBehind(found)
		if placeholder != nil {
			c.waive(placeholder)
		} else {
			unexplained++
		}
		found.isWaived = placeholder != nil
		all = append(all, found)
	}
	var own []located
	for i, found := range all {
		if !found.isWaived && !isRedundant(i, all) {
			own = append(own, found)
		}
	}
	if len(own) == 0 && !slices.ContainsFunc(all, func(found located) bool { return found.isWaived }) {
		own = all // each was taken to repeat the other
	}
	for _, found := range own {
		gap := c.absentAbove(found.path)
		sharesGap := func(other located) bool { return other.path.HasPrefix(gap) && !slices.Equal(other.path, found.path) }
		if gap != nil && found.Rule == "" && slices.ContainsFunc(own, sharesGap) {
			c.refuse(finding.MissingField, gap, false, "missing required field "+quote(lastKey(gap)))
			continue
		}
		rule, message := c.message(found)
		c.refuse(rule, found.path, found.atKey, message)
		c.correct(valueCorrection(c.written(found.path), allowedValues(found)))
		if isMismatch(found) {
			c.problems[len(c.problems)-1].Related = c.selectorOf(found.path)
		}
	}
}

// absentAbove returns the outermost absent or null field on a path, or nil. All that is missing inside it is one mistake.
func (c *resourceCheck) absentAbove(path manifest.Path) manifest.Path {
	switch reached, depth := path.Follow(c.fixed); {
	case reached == nil:
		return path[:depth]
	case depth < len(path):
		return path[:depth+1]
	}
	return nil
}

// followsFromMistake reports whether a failure may be no more than the result of fixing a field.
func (c *resourceCheck) followsFromMistake(found located) bool {
	if slices.ContainsFunc(c.guessed, found.path.HasPrefix) {
		return true
	}
	_, depth := found.path.Follow(c.fixed)
	for _, lost := range c.lost {
		parent, isUnknown := lost.path[:len(lost.path)-1], lost.rule == finding.UnknownField
		switch {
		case found.Rule != "":
			if lost.path.HasPrefix(found.At) && (isUnknown || strings.Contains(found.Rule, lastKey(lost.path))) {
				return true
			}
		case found.Err.Type == field.ErrorTypeNotFound:
			if strings.Contains(strings.ToLower(lost.path.String()), "volume") || isUnknown && len(parent) > 0 && found.path.HasPrefix(parent) {
				return true
			}
		case isMismatch(found):
			if name := lost.path.String(); strings.Contains(name, "selector") || strings.Contains(name, "template.metadata") {
				return true
			}
		case found.At == nil && !isUnknown && dependsOn(found, lost.path):
			return true
		case lost.path.HasPrefix(found.path), strings.Contains(found.Err.Detail, "compilation failed") && strings.Contains(lost.path.String(), "variables"):
			return true
		case slices.Equal(found.path[:depth], parent) && depth < len(found.path) && (isUnknown || found.Err.Type != field.ErrorTypeRequired):
			return true // an absent sibling, which the lost field may have been or given a default to
		}
	}
	return false
}

func isMismatch(found located) bool {
	return strings.Contains(found.Err.Detail, "`selector` does not match template `labels`")
}

// placeholderBehind returns the path of a placeholder on which a failure depends, or nil.
func (c *resourceCheck) placeholderBehind(found located) manifest.Path {
	written := c.written(found.path)
	switch {
	case c.scope.Literal && !c.scope.Decrypts && !c.scope.HasVariables:
		return nil
	case found.atKey && c.isPlaceholder(found.path[len(found.path)-1].Key), !found.atKey && (c.isPlaceholder(written) || c.isPlaceholder(found.value)):
		return found.path
	case found.Rule != "":
		return c.placeholderBelow(found.At, func(path manifest.Path) bool { return strings.Contains(found.Rule, lastKey(path)) })
	case isMismatch(found):
		return c.placeholderBelow(nil, func(path manifest.Path) bool {
			return strings.Contains(path.String(), "selector") && lastKey(path) == lastKey(found.path)
		})
	case found.Err.Type == field.ErrorTypeNotFound:
		return c.placeholderBelow(nil, func(path manifest.Path) bool { return lastKey(enclosing(path)) == "volumes" && lastKey(path) == "name" })
	case found.isQuoted || found.Err.Type == field.ErrorTypeTooMany:
		return nil
	case found.Err.Type == field.ErrorTypeRequired || found.Err.Type == field.ErrorTypeForbidden:
		// Which fields go together often depends on a type beside them.
		if sibling := enclosing(found.path).Key("type"); found.Err.Detail != "" && c.isPlaceholder(c.written(sibling)) {
			return sibling
		}
		return nil
	}
	return c.placeholderBelow(found.path, func(path manifest.Path) bool { return len(path) <= len(found.path)+2 })
}

// isRedundant reports whether another failure says the same thing better.
func isRedundant(i int, all []located) bool {
	found := all[i]
	for j, other := range all {
		switch {
		case i == j:
		case slices.Equal(found.path, other.path):
			// Two rules of one object are two faults. Of two lists of values, the later is the narrower.
			areRules := found.Rule != "" && other.Rule != "" && found.Err.Detail != other.Err.Detail
			areLists := found.Err.Type == field.ErrorTypeNotSupported && other.Err.Type == field.ErrorTypeNotSupported
			if !areRules && (j < i) != areLists {
				return true
			}
		case found.Rule != "":
			if other.Rule == "" && other.path.HasPrefix(found.At) && (other.Err.Type == field.ErrorTypeDuplicate || strings.Contains(found.Rule, lastKey(other.path))) {
				return true
			}
		case found.At == nil && dependsOn(found, other.path) && !dependsOn(other, found.path):
			return true
		case found.Err.Type == field.ErrorTypeDuplicate:
			if other.Err.Type == field.ErrorTypeDuplicate && other.path.HasPrefix(found.path) {
				return true
			}
		case lastKey(found.path) == "targetPort" && !found.isQuoted:
			if slices.Equal(other.path, enclosing(found.path).Key("port")) { // its default
				return true
			}
		case isMismatch(found):
			if name := other.path.String(); strings.Contains(name, "spec.selector") && !isMismatch(other) {
				return true
			}
		case found.Err.Type == field.ErrorTypeNotFound:
			// The server forgets a volume that has any fault.
			if name := other.path.String(); (strings.Contains(name, "volumes[") || strings.HasSuffix(name, "].metadata.name")) && other.Err.Type != field.ErrorTypeNotFound {
				return true
			}
		case found.At == nil && found.value == nil && found.Err.Type == field.ErrorTypeInvalid && other.path.HasPrefix(found.path) && len(found.path) > 0:
			return true
		}
	}
	return false
}

// dependsOn reports whether a built-in kind's failure is about how its field goes with another, and so says nothing while that one is wrong.
func dependsOn(found located, other manifest.Path) bool {
	key, detail := lastKey(other), found.Err.Detail
	isNamed := strings.Contains(detail, "`"+key+"`") || key != strings.ToLower(key) && strings.Contains(detail, key)
	switch {
	case len(other) < 2 || other[len(other)-1].IsIndex || found.path.HasPrefix(other):
		return false
	case found.path.String() == "metadata.name":
		return isNamed || strings.Contains(detail, other.String())
	case !slices.Equal(enclosing(found.path), enclosing(other)):
		return false
	case key == "type":
		return found.Err.Type == field.ErrorTypeRequired || found.Err.Type == field.ErrorTypeForbidden || strings.Contains(detail, " only ")
	case key == "kind":
		return lastKey(found.path) == "listKind" && !found.isQuoted // its default
	}
	return isNamed
}

func (c *resourceCheck) message(found located) (finding.Rule, string) {
	written, isWritten := valueAt(c.resource.Object, found.path)
	name, detail := lastKey(found.path), found.Err.Detail
	if found.Rule != "" {
		if c.hides(found.path) {
			detail = "a rule fails"
		}
		return finding.CELRule, strings.TrimPrefix(detailSuffix(cmp.Or(detail, found.Err.Type.String())), ": ")
	}
	if c.hides(found.path) && found.value == "<secret contents redacted>" {
		detail = "must be valid JSON" // the parser's words quote the text
	}
	value := found.value
	if found.isQuoted && !found.atKey || written != nil && !isScalar(written) {
		value = written
	}
	isEmpty := written == nil && (value == nil || value == "" || value == int64(0))
	switch kind := found.Err.Type; {
	case isMismatch(found) && isWritten && name != "labels":
		return finding.InvalidValue, "the selector does not match the template's label value" + c.shown(found.path, written)
	case isMismatch(found):
		return finding.InvalidValue, "the template's labels lack what the selector asks for"
	case found.atKey:
		return finding.InvalidValue, "invalid key " + quote(name) + detailSuffix(detail)
	case kind == field.ErrorTypeRequired && written == "":
		return finding.MissingField, "must not be empty" + detailSuffix(detail)
	case kind == field.ErrorTypeRequired && written != nil:
		return finding.MissingField, "a required value is missing" + detailSuffix(detail)
	case isEmpty && strings.Contains(detail, "regex used") && name != "":
		return finding.MissingField, "missing required field " + quote(name)
	case kind == field.ErrorTypeRequired, isEmpty && (kind == field.ErrorTypeInvalid || kind == field.ErrorTypeNotSupported) && name != "":
		return finding.MissingField, "missing required field " + quote(name) + detailSuffix(detail)
	case kind == field.ErrorTypeNotSupported && !isWritten:
		return finding.MissingField, fmt.Sprintf("missing required field %q: the default%s is not allowed here; it must be %s", name, c.shown(found.path, value), oneOf(supportedValues(detail)))
	case kind == field.ErrorTypeNotSupported && detail != "":
		return finding.InvalidValue, c.unsupported(found.path, value, supportedValues(detail))
	case kind == field.ErrorTypeInvalid && found.isQuoted && choicesIn(detail) != nil:
		return finding.InvalidValue, c.unsupported(found.path, value, choicesIn(detail))
	case kind == field.ErrorTypeNotFound:
		return finding.InvalidValue, c.notFound(found) + detailSuffix(detail)
	case kind == field.ErrorTypeDuplicate:
		return finding.InvalidValue, "duplicate value" + cmp.Or(c.shown(found.path, value), c.duplicateKeys(found)) + detailSuffix(detail)
	case kind == field.ErrorTypeForbidden:
		return finding.InvalidValue, "not allowed" + detailSuffix(detail)
	case kind == field.ErrorTypeTooLong, kind == field.ErrorTypeTooMany:
		value = written
	}
	return finding.InvalidValue, c.invalid(found.path, value, detail)
}

// notFound describes a name that refers to nothing, which is nearly always a mount's.
func (c *resourceCheck) notFound(found located) string {
	if !strings.Contains(found.path.String(), ".volume") {
		return "nothing is named" + c.shown(found.path, found.value)
	}
	var volumes []string
	for path, value := range below(c.fixed, nil) {
		if lastKey(path) == "name" && lastKey(enclosing(path)) == "volumes" {
			volumes = append(volumes, manifest.Get[string](value))
		}
	}
	message := "no volume is named" + c.shown(found.path, found.value)
	if meant := spelling.Closest(manifest.Get[string](found.value), volumes); meant != "" {
		message += fmt.Sprintf("; did you mean %q?", meant)
	}
	return message
}

// duplicateKeys names the keys by which two items of a list are the same.
func (c *resourceCheck) duplicateKeys(found located) string {
	keys, _ := found.Err.BadValue.(map[string]any)
	text := ""
	for path, value := range below(keys, nil) {
		if len(path) == 1 {
			text += ", " + path[0].Key + c.shown(found.path, value)
		}
	}
	return strings.Replace(text, ",", " of", 1)
}

// warn adds the server's warnings.
func (c *resourceCheck) warn(warnings []string) {
	for _, warning := range warnings {
		path, warning := c.placeWarning(warning)
		if secretData := c.hides(path) && len(path) == 1; secretData {
			// Such a warning is about the data as a whole.
			if len(c.lost) > 0 || c.placeholderBelow(nil, func(manifest.Path) bool { return true }) != nil {
				continue
			}
		} else if written := c.written(path); c.isPlaceholder(written) || slices.ContainsFunc(c.guessed, path.HasPrefix) {
			continue
		}
		rule := finding.ServerWarning
		if strings.Contains(warning, "deprecated") || strings.Contains(warning, "non-functional") {
			rule = finding.Deprecated
		}
		c.add(finding.Warning, rule, path, warning)
	}
}

// placeWarning finds the field that a warning is about. Most start with its path; that of a CRD's format only quotes the value.
func (c *resourceCheck) placeWarning(warning string) (manifest.Path, string) {
	if name, message, hasPath := strings.Cut(warning, ": "); hasPath && !strings.Contains(name, " ") {
		if path, _ := c.resolve(nil, name); len(path) > 0 {
			return path, message
		}
	}
	if format, isFormat := strings.CutPrefix(warning, "unrecognized format "); isFormat {
		for path, value := range below(c.resource.Object, nil) {
			if lastKey(path) == "format" && strconv.Quote(manifest.Get[string](value)) == format {
				return path, warning
			}
		}
	}
	return manifest.Keys("kind"), warning
}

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
