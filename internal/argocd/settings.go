package argocd

import (
	"regexp"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
)

// SettingsName is the name of the ConfigMap that holds Argo CD's settings.
const SettingsName = "argocd-cm"

// BuildOptions is what an Argo CD lets kustomize do.
type BuildOptions struct {
	// Field is where its ConfigMap says so, or would.
	Field manifest.Path
	// HasVersion says that it has the version of kustomize that the source asks for.
	HasVersion bool
	// Helm allows helmCharts, and AnyFile files outside a kustomization's folder.
	Helm, AnyFile bool
}

var unrestricted = regexp.MustCompile(`--load[-_]restrictor[=\s]+(LoadRestrictionsNone|none)\b`)

// BuildOptionsIn reads Argo CD's ConfigMap. version is the one that a source names, if any.
func BuildOptionsIn(settings *manifest.Resource, version string) BuildOptions {
	data, key := fieldsAt(settings.Object, "data"), "kustomize.buildOptions"
	flags := textAt(data, key)
	if version != "" {
		flags += " " + textAt(data, key+"."+version)
	}
	return BuildOptions{Field: manifest.Keys("data", key), Helm: strings.Contains(flags, "--enable-helm"), AnyFile: unrestricted.MatchString(flags),
		HasVersion: version == "" || data["kustomize.path."+version] != nil || data["kustomize.version."+version] != nil}
}
