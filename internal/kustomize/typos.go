package kustomize

import (
	"reflect"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/spelling"
)

// correctionOf respells the unknown field that a kustomization is refused for. The
// error does not say where the field stands, so it is held against those of every level.
func correctionOf(message string) manifest.Correction {
	if _, rest, isUnknown := strings.Cut(message, unknownFieldPhrase); isUnknown {
		written, _, _ := strings.Cut(rest, `"`)
		meant := spelling.Certain(written, fieldNames(reflect.TypeFor[types.Kustomization]()), func(string) bool { return true })
		if meant != "" && meant != written {
			return manifest.Correction{Action: manifest.Replace, From: written, To: meant}
		}
	}
	return manifest.Correction{}
}

func fieldNames(of reflect.Type) (names []string) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice:
		return fieldNames(of.Elem())
	case reflect.Struct:
		for field := range of.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(append(names, name), fieldNames(field.Type)...)
		}
	default:
	}
	return names
}
