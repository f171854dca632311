package helm

import (
	"maps"
	"reflect"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// watchedFunctions replaces the template functions whose results can differ
// between two renders. Those that cannot be made steady set *called.
func watchedFunctions(called *bool, clockShift time.Duration) template.FuncMap {
	functions := template.FuncMap{
		"lookup": func(_, _, _, _ string) map[string]any {
			*called = true
			return map[string]any{}
		},
		// Sprig gives these two in any order, so sorted is one of the right answers.
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
	originals := sprig.TxtFuncMap()
	originals["now"] = func() time.Time { return time.Now().Add(clockShift) }
	for _, name := range []string{
		"now", "ago", "uuidv4", "shuffle", "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt",
		"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	} {
		original := reflect.ValueOf(originals[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			*called = true
			return original.Call(arguments)
		}).Interface()
	}
	return functions
}
