package custom

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

const (
	keyRules    = "x-kubernetes-validations"
	keyListType = "x-kubernetes-list-type"
	// keyedName is the field that a list is put under, since the library only takes objects.
	keyedName  = "list"
	mostPassed = 32
)

// checks are the validators of one node, leaving out those of the nodes below it.
type checks struct {
	// err says that the node cannot be used.
	err      error
	required []string
	keywords validation.SchemaCreateValidator
	// choices names the fields that tell the branches of a oneOf or an anyOf apart.
	choices []string
	// shallow is the node without its children. keyed wraps a list whose items must differ.
	shallow, keyed *structuralschema.Structural
	hasRules       bool
	// passed holds the first few scalars that the keywords took. The library builds validators anew for each value, and most values repeat.
	passed sync.Map
	passes atomic.Int32
}

func (c *Checker) checksOf(node *schema.Node) *checks {
	return c.checks.Get(node, func() *checks {
		built := new(checks)
		built.err = built.fill(node)
		return built
	})
}

func (c *checks) fill(node *schema.Node) error {
	c.required = texts(node.Keywords["required"])
	c.shallow = shallowStructural(node)
	if listType := c.shallow.XListType; listType != nil && *listType != "atomic" {
		c.keyed = &structuralschema.Structural{Properties: map[string]structuralschema.Structural{keyedName: *c.shallow}}
	}
	own := map[string]any{}
	for _, keyword := range []string{"enum", "format", "pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum",
		"exclusiveMaximum", "multipleOf", "minItems", "maxItems", "minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not"} {
		if value := node.Keywords[keyword]; value != nil {
			own[keyword] = value
		}
	}
	c.hasRules = node.Keywords[keyRules] != nil || hasBranchRules(node)
	if len(own) == 0 {
		return nil
	}
	own["type"], own["nullable"], own["x-kubernetes-int-or-string"] = node.Type, node.Nullable, node.IntOrString
	props, err := propsOf(own)
	if err != nil {
		return err
	}
	for _, branch := range slices.Concat(props.OneOf, props.AnyOf) {
		c.choices = append(c.choices, branch.Required...)
	}
	c.keywords, _, err = validation.NewSchemaValidator(props)
	return err
}

func propsOf(keywords map[string]any) (*apiextensions.JSONSchemaProps, error) {
	var external apiextensionsv1.JSONSchemaProps
	text, _ := json.Marshal(keywords) // it was read from JSON or YAML
	if err := json.Unmarshal(text, &external); err != nil {
		return nil, err
	}
	props := new(apiextensions.JSONSchemaProps)
	return props, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, props, nil)
}

// judge runs the node's keywords.
func (c *checks) judge(value any) field.ErrorList {
	switch value.(type) {
	case string, int64:
	default:
		return c.runKeywords(value)
	}
	if _, hasPassed := c.passed.Load(value); hasPassed {
		return nil
	}
	errs := c.runKeywords(value)
	if errs == nil && c.passes.Add(1) <= mostPassed {
		c.passed.Store(value, struct{}{})
	}
	return errs
}

// runKeywords gives the errors without the paths that the library puts in them.
func (c *checks) runKeywords(value any) field.ErrorList {
	var errs field.ErrorList
	choice := ""
	for _, err := range validation.ValidateCustomResource(nil, value, c.keywords) {
		switch _, detail, hasPath := strings.Cut(err.Detail, "in body "); {
		case hasPath:
			err.Detail = detail
			if format, isFormat := strings.CutPrefix(detail, "must be of type "); isFormat {
				format, _, _ = strings.Cut(format, ":")
				err.BadValue, _ = manifest.Keys(strings.Split(err.Field, ".")...).Follow(value)
				err.Detail = "must be a valid " + format
			}
		case strings.Contains(err.Detail, "(allOf)"):
			continue // the branch's own error follows
		case strings.Contains(err.Detail, "(oneOf)"):
			choice = "must match exactly one of the forms that the schema allows"
			continue
		case strings.Contains(err.Detail, "(anyOf)"):
			choice = cmp.Or(choice, "must match one of the forms that the schema allows")
			continue
		case strings.Contains(err.Detail, "(not)"):
			choice = cmp.Or(choice, "matches a form that the schema forbids")
			continue
		}
		errs = append(errs, err)
	}
	if choice == "" {
		return errs
	}
	// The other errors are those of the nearest branch, and only a hint.
	failure := field.Invalid(nil, field.OmitValueType{}, choice)
	if len(c.choices) > 0 {
		failure.Detail += "; they differ in " + strings.Join(slices.Compact(slices.Sorted(slices.Values(c.choices))), ", ")
	} else if len(errs) > 0 && errs[0].Type != field.ErrorTypeRequired {
		failure.Field, failure.BadValue = errs[0].Field, errs[0].BadValue
		if errs[0].Detail != "" {
			failure.Detail += "; in the nearest it " + errs[0].Detail
		}
	}
	return field.ErrorList{failure}
}

func texts(list any) []string {
	var found []string
	for _, item := range manifest.Get[[]any](list) {
		found = append(found, manifest.Get[string](item))
	}
	return found
}

// shallowStructural holds what the list, metadata and CEL validators read of one node.
func shallowStructural(node *schema.Node) *structuralschema.Structural {
	structural := &structuralschema.Structural{
		Type: node.Type, Nullable: node.Nullable,
		XPreserveUnknownFields: node.Open,
		XEmbeddedResource:      node.Embedded,
		XIntOrString:           node.IntOrString,
		XListMapKeys:           texts(node.Keywords["x-kubernetes-list-map-keys"]),
	}
	if node.Format != "" {
		structural.ValueValidation = &structuralschema.ValueValidation{Format: node.Format}
	}
	if listType, isSet := node.Keywords[keyListType].(string); isSet {
		structural.XListType = &listType
	}
	return structural
}

// structural converts a node and all below it. decorate may add rules to each.
func structural(node *schema.Node, decorate func(*schema.Node, *structuralschema.Structural)) *structuralschema.Structural {
	converted := shallowStructural(node)
	child := func(below *schema.Node) *structuralschema.Structural {
		if below.MayRecur { // no CRD has such a node
			return shallowStructural(below)
		}
		return structural(below, decorate)
	}
	if fields := node.Fields(); len(fields) > 0 {
		converted.Properties = make(map[string]structuralschema.Structural, len(fields))
		for name, property := range fields {
			converted.Properties[name] = *child(property)
		}
	}
	if items := node.Items(); items != nil {
		converted.Items = child(items)
	}
	if values := node.Values(); values != nil {
		converted.AdditionalProperties = &structuralschema.StructuralOrBool{Bool: true, Structural: child(values)}
	}
	decorate(node, converted)
	return converted
}
