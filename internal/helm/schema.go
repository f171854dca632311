package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubevet/kubevet/internal/manifest"
)

// closedLoader refuses every reference to another document.
type closedLoader struct{ asked bool }

func (l *closedLoader) Load(string) (any, error) {
	l.asked = true
	return nil, errors.ErrUnsupported
}

// checkSchemas checks values with the library that Helm uses. Helm's own call
// would follow references to the network and the disk, and gives only text.
// prefix leads from the top chart's values to those of c.
func (r *renderer) checkSchemas(c *chart.Chart, values map[string]any, prefix manifest.Path) error {
	if c.Schema != nil {
		if err := r.checkSchema(c, values, prefix); err != nil {
			return err
		}
	}
	for _, sub := range c.Dependencies() {
		if err := r.checkSchemas(sub, asMap(values[sub.Name()]), prefix.Key(sub.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) checkSchema(c *chart.Chart, values map[string]any, prefix manifest.Path) error {
	const location = "file:///" + schemaFile
	var outside closedLoader
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(&outside)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if err == nil {
		err = compiler.AddResource(location, document)
	}
	var schema *jsonschema.Schema
	if err == nil {
		schema, err = compiler.Compile(location)
	}
	if outside.asked {
		r.output.Partial = fmt.Sprintf("the %s of %s refers to another document, so values were not checked against it", schemaFile, c.Name())
		return nil
	}
	if err != nil {
		return broken(r.inRepository(c, schemaFile), "the %s of %s is not a valid schema: %s", schemaFile, c.Name(), oneLine(err.Error()))
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](schema.Validate(values))
	if !failed {
		return nil
	}
	// A wrong value matters more than one that the chart's user is yet to give.
	first := slices.MinFunc(leafFailures(failure), func(a, b *jsonschema.ValidationError) int {
		if isAbsence(a) != isAbsence(b) {
			return map[bool]int{true: 1, false: -1}[isAbsence(a)]
		}
		return cmp.Or(slices.Compare(a.InstanceLocation, b.InstanceLocation), slices.Compare(a.ErrorKind.KeywordPath(), b.ErrorKind.KeywordPath()))
	})
	at := slices.Concat(prefix, manifest.PathIn(values, first.InstanceLocation))
	key, complaint := describeFailure(first.ErrorKind)
	if key != "" {
		at = at.Key(key)
	}
	placed := r.valueError(c, at, fmt.Sprintf("%s %s (%s of %s)", cmp.Or(at.String(), "the values"), complaint, schemaFile, c.Name()))
	placed.Severity = unlessNeedsValues(isAbsence(first))
	return placed
}

// leafFailures lists the innermost failures. Of alternatives it follows the
// one that got furthest, or none if they tie.
func leafFailures(failure *jsonschema.ValidationError) []*jsonschema.ValidationError {
	var leaves []*jsonschema.ValidationError
	for _, cause := range failure.Causes {
		leaves = append(leaves, leafFailures(cause)...)
	}
	switch failure.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		leaves = slices.DeleteFunc(leaves, func(leaf *jsonschema.ValidationError) bool {
			return len(leaf.InstanceLocation) <= len(failure.InstanceLocation) && !isAbsence(leaf)
		})
	case *kind.PropertyNames, *kind.Contains, *kind.MinContains:
		leaves = nil
	}
	if len(leaves) == 0 {
		return []*jsonschema.ValidationError{failure}
	}
	return leaves
}

// isAbsence reports whether the value is missing, null or empty, rather than wrong.
func isAbsence(failure *jsonschema.ValidationError) bool {
	switch failed := failure.ErrorKind.(type) {
	case *kind.Required:
		return true
	case *kind.Type:
		return failed.Got == "null"
	case *kind.MinLength:
		return failed.Got == 0
	case *kind.MinItems:
		return failed.Got == 0
	case *kind.MinProperties:
		return failed.Got == 0
	case *kind.Pattern:
		return failed.Got == ""
	case *kind.Format:
		return failed.Got == ""
	case *kind.Enum:
		return failed.Got == "" || failed.Got == nil
	}
	return false
}

// describeFailure says what the schema wants, never what it got. key is the child it is about, if any.
func describeFailure(failure jsonschema.ErrorKind) (key, complaint string) {
	switch failed := failure.(type) {
	case *kind.Required:
		return failed.Missing[0], "is required"
	case *kind.AdditionalProperties:
		return slices.Min(failed.Properties), "is not a known value"
	case *kind.FalseSchema:
		return "", "is not allowed"
	case *kind.Type:
		return "", fmt.Sprintf("must be of type %s, not %s", strings.Join(failed.Want, " or "), failed.Got)
	case *kind.Enum:
		return "", "must be one of " + oneLine(fmt.Sprint(failed.Want))
	case *kind.Const:
		return "", "must be " + oneLine(fmt.Sprint(failed.Want))
	case *kind.Pattern:
		return "", "must match " + oneLine(failed.Want)
	case *kind.Format:
		return "", "must have the format " + failed.Want
	case *kind.Minimum:
		return "", "must be at least " + failed.Want.RatString()
	case *kind.Maximum:
		return "", "must be at most " + failed.Want.RatString()
	}
	return "", "breaks the rule " + cmp.Or(strings.Join(failure.KeywordPath(), "."), "not")
}
