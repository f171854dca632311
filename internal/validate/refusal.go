package validate

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/spelling"
)

// message words one refusal of the server.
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
