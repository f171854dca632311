// Package secret keeps the values of Secrets, and the passwords in URLs, out of what kubevet prints.
//
// A run has one Gate. It learns from all that the run reads (learn.go), weighs how much
// each value looks like a credential (strength.go), and filters all output (gate.go).
package secret

import (
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Hidden stands in for a value.
const Hidden = "(hidden)"

// lastApplied holds a copy of the whole Secret in one exported from a cluster.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Is reports whether a resource is a Secret, or would be one but for a typo or a lost "---".
func Is(r *manifest.Resource) bool { return isSecret(r.Object) }

func isSecret(object map[string]any) bool {
	kind, version := strings.ToLower(manifest.Get[string](object, "kind")), manifest.Get[string](object, "apiVersion")
	isReference := object["valuesKey"] != nil || object["targetPath"] != nil // an entry of a HelmRelease's valuesFrom
	if _, hasStringData := object["stringData"]; hasStringData || kind == "secret" && !isReference || manifest.Get[any](object, "metadata", "stringData") != nil {
		return true
	}
	hasData := object["data"] != nil || manifest.Get[any](object, "metadata", "data") != nil
	isBuiltIn := version == "v1" || version == "apps/v1" || version == "batch/v1"
	return hasData && isBuiltIn && !strings.HasPrefix(kind, "conf") && kind != "controllerrevision"
}

// mapValues copies a Secret with visit's result in place of each value. Whatever
// stands where a Secret has no such field counts as a value, since it may be misindented data.
func mapValues(object map[string]any, visit func(key string, value any) any) map[string]any {
	var walk func(path, key string, value any) any
	walk = func(path, key string, value any) any {
		fields, isMap := value.(map[string]any)
		if isPublicField(path, key, value) {
			return value
		} else if !isMap {
			return visit(key, value)
		}
		copied := make(map[string]any, len(fields))
		for inner, value := range fields {
			copied[inner] = walk(path+"/"+key, inner, value)
		}
		return copied
	}
	copied := make(map[string]any, len(object))
	for key, value := range object {
		copied[key] = walk("", key, value)
	}
	return copied
}

func isPublicField(parent, key string, value any) bool {
	if _, isMap := value.(map[string]any); isMap {
		return false
	}
	switch parent + "/" + key {
	case "/apiVersion", "/kind", "/type", "/immutable", "/metadata/name", "/metadata/generateName", "/metadata/namespace", "/metadata/uid",
		"/metadata/resourceVersion", "/metadata/creationTimestamp", "/metadata/finalizers", "/metadata/ownerReferences":
		return true
	}
	return (parent == "/metadata/labels" || parent == "/metadata/annotations") && key != lastApplied && !namesPassword(key)
}

// PassesValues reports whether a resource hands values or patches to a render, from where they may reach a Secret.
func PassesValues(r *manifest.Resource) bool {
	return r.Group() == "argoproj.io" || strings.HasSuffix(r.Group(), ".toolkit.fluxcd.io")
}
