package validate

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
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
