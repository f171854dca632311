package argocd

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

func (s *source) planRemoteChart() bool {
	if !s.planChart() {
		return false
	}
	url, name := strings.TrimSuffix(textAt(s.spec, "repoURL"), "/"), textAt(s.spec, "chart")
	if !strings.Contains(url, "://") {
		url = "oci://" + url
	} else if last := path.Base(url); strings.HasPrefix(url, "oci://") && (name == "" || name == last) {
		// With the scheme written, the URL names the chart itself.
		url, name = strings.TrimSuffix(url, "/"+last), last
	}
	s.deployment.Recipe.Helm.Chart = recipe.Chart{Repository: url, Name: name, Version: textAt(s.spec, "targetRevision")}
	return true
}

func (s *source) planChart() bool {
	options, at := fieldsAt(s.spec, "helm"), manifest.Keys("helm")
	helm := &recipe.Helm{
		Dir:                  s.deployment.Path,
		Release:              cmp.Or(textAt(options, "releaseName"), s.name()),
		Namespace:            cmp.Or(textAt(options, "namespace"), s.namespace()),
		SkipCRDs:             flagAt(options, "skipCrds"),
		SkipTests:            flagAt(options, "skipTests"),
		SkipSchemaValidation: flagAt(options, "skipSchemaValidation"),
		Cluster:              clusterOf(options),
	}
	s.deployment.Recipe.Helm = helm
	if hasUnknown(helm.Release) {
		helm.Release, s.deployment.LeftOut = "release", "its release name is not known"
	}
	if hasUnknown(helm.Namespace) {
		helm.Namespace = ""
	}
	for i, written := range textsAt(options, "valueFiles") {
		values, found := s.locate(written, at.Key("valueFiles").Index(i), flagAt(options, "ignoreMissingValueFiles"))
		if !found {
			return false
		}
		helm.Values = append(helm.Values, values)
	}
	if object := fieldsAt(options, "valuesObject"); object != nil {
		inline, _ := json.Marshal(object) // it came from YAML
		helm.Values = append(helm.Values, recipe.Values{Inline: string(inline)})
	} else if inline := textAt(options, "values"); inline != "" {
		helm.Values = append(helm.Values, recipe.Values{Inline: inline})
	}
	for _, parameter := range listAt(options, "parameters") {
		value := s.substitute(textAt(parameter, "value"))
		if hasUnknown(value) {
			return false
		}
		helm.Parameters = append(helm.Parameters, recipe.Parameter{Name: textAt(parameter, "name"), Value: escapeCommas(value), AsString: flagAt(parameter, "forceString")})
	}
	for i, parameter := range listAt(options, "fileParameters") {
		field := at.Key("fileParameters").Index(i).Key("path")
		located, found := s.locate(textAt(parameter, "path"), field, false)
		if !found {
			return false
		}
		if located.File == "" {
			return s.fail(finding.NotChecked, field, "the file parameter is not a file of this repository")
		}
		helm.Parameters = append(helm.Parameters, recipe.Parameter{Name: textAt(parameter, "name"), File: located.File})
	}
	return true
}

// escapeCommas keeps --set from splitting a value, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}

// locate finds a values file: in the source that a $ref names, at a URL, in a
// remote chart, or relative to the source's folder or the repository's root.
func (s *source) locate(written string, field manifest.Path, optional bool) (values recipe.Values, found bool) {
	values.Optional = optional
	first, rest, _ := strings.Cut(written, "/")
	sources, _ := sourcesOf(s.app.object)
	referenced := slices.IndexFunc(sources, func(other fields) bool { return other["ref"] != nil && "$"+textAt(other, "ref") == first })
	name := s.substitute(written)
	switch {
	case hasUnknown(name) || referenced >= 0 && hasUnknown(sources[referenced]):
		return values, false
	case referenced >= 0:
		if _, reason := s.elsewhere(textAt(sources[referenced], "repoURL"), textAt(sources[referenced], "targetRevision")); reason != "" {
			return values, s.fail(finding.NotChecked, field, "the values are in %s", reason)
		}
		values.File = path.Join(".", s.substitute(rest))
	case strings.HasPrefix(first, "$") && len(sources) > 1 && !strings.Contains(first, "ARGOCD_"):
		return values, s.fail(finding.BuildFailed, field, "no source has ref: %s", first[1:])
	case fetch.IsURL(name):
		values.URL = name
	case strings.Contains(name, "://"):
		return values, s.fail(finding.NotChecked, field, "the values are read by a Helm plugin, and plugins are never run")
	case s.deployment.Path == "":
		values.ChartFile = path.Join(".", name)
	case path.IsAbs(name):
		values.File = path.Join(".", name)
	default:
		values.File = path.Join(s.deployment.Path, name)
	}
	return values, values.File == "" || optional || s.exists(values.File, field, false)
}
