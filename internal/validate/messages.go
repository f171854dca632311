package validate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/secret"
	"github.com/kubevet/kubevet/internal/spelling"
)

// longestQuote bounds how much of a value a message repeats.
const longestQuote = 100

func quote(text string) string {
	if len(text) > longestQuote {
		text = strings.ToValidUTF8(text[:longestQuote], "") + "…"
	}
	return strconv.Quote(text)
}

func typeName(jsonType string) string {
	switch jsonType {
	case "object":
		return "a map"
	case "array":
		return "a list"
	case "integer":
		return "an integer"
	case "null":
		return jsonType
	}
	return "a " + jsonType
}

// hides reports whether the value at a path may be a Secret's, even a misplaced one.
func (c *resourceCheck) hides(path manifest.Path) bool {
	if !secret.Is(c.resource) {
		return false
	}
	switch path.String() {
	case "type", "immutable", "apiVersion", "kind", "metadata.name", "metadata.namespace":
		return false
	}
	return true
}

// asWritten returns a scalar's text: "on" or "1.10" where the value is true or 1.1.
func (c *resourceCheck) asWritten(path manifest.Path, value any) string {
	if text, isPlain := c.resource.Unquoted(path); isPlain {
		return text
	}
	return fmt.Sprint(value)
}

// describe names a value's type and, for a scalar that is no secret, the value.
func (c *resourceCheck) describe(path manifest.Path, value any) string {
	jsonType, text := "number", ""
	switch typed := value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return typeName("object")
	case []any:
		return typeName("array")
	case string:
		jsonType, text = "string", quote(typed)
	case bool:
		jsonType, text = "boolean", c.asWritten(path, value)
	default:
		text = c.asWritten(path, value)
	}
	if c.hides(path) {
		return typeName(jsonType)
	}
	return "the " + jsonType + " " + text
}

// shown returns a scalar for a message, after a space, or nothing if it cannot be shown.
func (c *resourceCheck) shown(path manifest.Path, value any) string {
	if c.hides(path) {
		return ""
	}
	switch value := value.(type) {
	case string:
		return " " + quote(value)
	case bool, int64, float64:
		return " " + fmt.Sprint(value)
	}
	return ""
}

func (c *resourceCheck) invalid(path manifest.Path, value any, detail string) string {
	return "invalid value" + c.shown(path, value) + detailSuffix(detail)
}

// unsupported describes a value that is none of those allowed.
func (c *resourceCheck) unsupported(path manifest.Path, value any, allowed []string) string {
	message := "unsupported value" + c.shown(path, value)
	if meant := spelling.Closest(manifest.Get[string](value), allowed); meant != "" && value != "" && !c.hides(path) {
		message += fmt.Sprintf("; did you mean %q? It", meant)
	} else {
		message += "; it"
	}
	return message + " must be " + oneOf(allowed)
}

func oneOf(allowed []string) string {
	quoted := make([]string, min(len(allowed), 2*mostListed))
	for i := range quoted {
		quoted[i] = quote(allowed[i])
	}
	switch more := len(allowed) - len(quoted); {
	case more > 0:
		return fmt.Sprintf("one of %s and %d more", strings.Join(quoted, ", "), more)
	case len(quoted) == 1:
		return quoted[0]
	}
	return "one of " + strings.Join(quoted, ", ")
}

var (
	regexNoise  = regexp.MustCompile(`,? *(?: or )?regex used for validation is '.*?'\)`)
	choiceList  = regexp.MustCompile(`^must be '\w+'(?:,? (?:or )?'\w+')+$`)
	quotedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// detailSuffix returns the server's detail for the end of a message, without its diffs and regular expressions.
func detailSuffix(detail string) string {
	detail, _, _ = strings.Cut(detail, "\n")
	if strings.Contains(detail, "regex used") {
		detail = strings.ReplaceAll(regexNoise.ReplaceAllString(detail, ")"), "',  or '", "' or '")
	}
	if detail = strings.TrimSpace(detail); detail == "" {
		return ""
	}
	return ": " + detail
}

// supportedValues reads the values back out of the server's detail.
func supportedValues(detail string) []string {
	var values []string
	for _, quoted := range quotedValue.FindAllString(detail, -1) {
		value, _ := strconv.Unquote(quoted) // the server quoted it the same way
		values = append(values, value)
	}
	return values
}

// choicesIn returns the values of a detail that only lists them, such as "must be 'A' or 'B'", or nil.
func choicesIn(detail string) []string {
	if !choiceList.MatchString(detail) {
		return nil
	}
	return supportedValues(strings.ReplaceAll(detail, "'", `"`))
}
