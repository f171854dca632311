package generic

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Schema is a compiled JSON Schema.
type Schema struct {
	// kubeconform gives the verdict, unless the schema refers to others.
	kubeconform *kubeconform
	// compiled finds the fields at fault, of which kubeconform keeps only the outermost, as text.
	compiled *jsonschema.Schema
}

// Loader returns the decoded schema at an address that another refers to.
type Loader func(address string) (any, error)

// Load implements the compiler's interface.
func (l Loader) Load(address string) (any, error) { return l(address) }

// Compile compiles the schema found at an address. One that names no draft is read as draft 4.
func Compile(address string, keywords map[string]any, load Loader) (*Schema, error) {
	// Under a name that nothing can refer to, only a self-contained schema compiles without loading.
	alone, err := compile("file:///"+rand.Text(), keywords, func(string) (any, error) { return nil, errors.ErrUnsupported })
	if err == nil {
		return &Schema{&kubeconform{keywords: keywords}, alone}, nil
	}
	compiled, err := compile(address, keywords, load)
	return &Schema{compiled: compiled}, err
}

func compile(address string, keywords map[string]any, load Loader) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiler.UseLoader(load)
	compiler.RegisterFormat(&jsonschema.Format{Name: "duration", Validate: func(value any) (err error) {
		if text, isText := value.(string); isText {
			_, err = strfmt.ParseDuration(text)
		}
		return err
	}})
	if err := compiler.AddResource(address, keywords); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// Violation is one way in which a value breaks a schema.
type Violation struct {
	// Rule is UnknownField, MissingField, WrongType or InvalidValue.
	Rule finding.Rule
	Path manifest.Path
	// Allowed lists the types for WrongType, and the values of an enum for InvalidValue.
	Allowed []string
	Detail  string
}

// Validate returns the innermost causes of an object's failure, if any.
func (s *Schema) Validate(object map[string]any) []Violation {
	if s.kubeconform != nil && s.kubeconform.accepts(object) {
		return nil
	}
	if failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(object)); failed {
		return violations(failure, object)
	}
	return nil
}

func violations(failure *jsonschema.ValidationError, object map[string]any) []Violation {
	path := manifest.PathIn(object, failure.InstanceLocation)
	var found []Violation
	switch cause := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, name := range cause.Properties {
			found = append(found, Violation{Rule: finding.UnknownField, Path: path.Key(name)})
		}
	case *kind.Required:
		for _, name := range cause.Missing {
			found = append(found, Violation{Rule: finding.MissingField, Path: path.Key(name)})
		}
	case *kind.Type:
		found = append(found, Violation{Rule: finding.WrongType, Path: path, Allowed: cause.Want})
	case *kind.Enum:
		violation := Violation{Rule: finding.InvalidValue, Path: path}
		for _, value := range cause.Want {
			violation.Allowed = append(violation.Allowed, fmt.Sprint(value))
		}
		found = append(found, violation)
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, inner := range failure.Causes {
			found = append(found, violations(inner, object)...)
		}
	}
	if found == nil {
		detail := failure.ErrorKind.LocalizedString(message.NewPrinter(language.English))
		found = append(found, Violation{Rule: finding.InvalidValue, Path: path, Detail: detail})
	}
	return found
}
