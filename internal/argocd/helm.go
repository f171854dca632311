package argocd

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// planChart deploys the chart in dir or, if that is empty, a published one.
func (s *source) planChart(dir string) {
	options := cmp.Or(s.spec.Helm, new(helmOptions))
	if options.Version != "" && options.Version != "v3" {
		s.fail(finding.BuildFailed, manifest.Keys("helm", "version"), "Argo CD has only the Helm version v3, not %s", options.Version)
		return
	}
	cluster, isValid := s.cluster("helm", options.KubeVersion, options.APIVersions)
	helm := &recipe.Helm{
		Dir:                  dir,
		Release:              cmp.Or(options.ReleaseName, s.app.name()),
		Namespace:            known(cmp.Or(options.Namespace, s.app.namespace())),
		SkipCRDs:             options.SkipCRDs,
		SkipTests:            options.SkipTests,
		SkipSchemaValidation: options.SkipSchemaValidation,
		Cluster:              cluster,
		AsArgoCD:             true,
	}
	if dir == "" {
		helm.Chart = s.spec.publishedChart()
	}
	if hasUnknown(helm.Release) {
		helm.Release, s.shared.LeftOut = "release", "its release name is not known"
	}
	if isValid && s.addValues(helm, options) && s.addParameters(helm, options) {
		s.deploy(dir, recipe.Recipe{Helm: helm})
	}
}

func (spec *sourceSpec) publishedChart() recipe.Chart {
	url, name := strings.TrimSuffix(spec.RepoURL, "/"), spec.Chart
	if !strings.Contains(url, "://") {
		url = "oci://" + url
	} else if last := path.Base(url); strings.HasPrefix(url, "oci://") && (name == "" || name == last) {
		// With the scheme written, the URL names the chart itself.
		url, name = strings.TrimSuffix(url, "/"+last), last
	}
	return recipe.Chart{Repository: url, Name: name, Version: spec.TargetRevision}
}

func (s *source) addValues(helm *recipe.Helm, options *helmOptions) bool {
	for i, written := range options.ValueFiles {
		field := manifest.Keys("helm", "valueFiles").Index(i)
		in := *s
		values, found := in.locate(helm.Dir, written, field)
		if !found {
			return false
		}
		if values.Optional = options.IgnoreMissingValueFiles; values.File != "" {
			actual, _, err := in.repository.Tree.Resolve(values.File)
			if values.Optional && (err == nil && !in.repository.isCommitted(actual) || in.from != nil && errors.Is(err, fs.ErrNotExist)) {
				continue
			}
			if isExcused := values.Optional && errors.Is(err, fs.ErrNotExist); !isExcused && !in.exists(values.File, field, false) {
				return false
			}
			if in.from != nil && !in.copyValues(&values, field) {
				return false
			}
		}
		// All that is not this repository's in a chart from elsewhere is blamed on that chart's revision.
		if values.Copied != nil && s.from == nil {
			s.copies = append(s.copies, deploy.CopiedValues{
				Layer: len(helm.Values), Field: s.app.place(slices.Concat(s.at, field)), Revision: s.app.place(in.ref.Key("targetRevision")),
			})
		}
		helm.Values = append(helm.Values, values)
	}
	if options.ValuesObject != nil {
		helm.Values = append(helm.Values, recipe.Values{Inline: string(options.ValuesObject.Raw)})
	} else if options.Values != "" {
		helm.Values = append(helm.Values, recipe.Values{Inline: options.Values})
	}
	return true
}

func (s *source) addParameters(helm *recipe.Helm, options *helmOptions) bool {
	for _, parameter := range options.Parameters {
		value := s.substitute(parameter.Value)
		if hasUnknown(value) {
			return false
		}
		helm.Parameters = append(helm.Parameters, recipe.Parameter{Name: parameter.Name, Value: escapeCommas(value), AsString: parameter.ForceString})
	}
	for i, parameter := range options.FileParameters {
		field := manifest.Keys("helm", "fileParameters").Index(i).Key("path")
		in := *s
		located, found := in.locate(helm.Dir, parameter.Path, field)
		if found && (located.File == "" || in.from != nil) {
			return s.fail(finding.NotChecked, field, "the file parameter is not a file of this repository")
		}
		if !found || !in.exists(located.File, field, false) {
			return false
		}
		helm.Parameters = append(helm.Parameters, recipe.Parameter{Name: parameter.Name, File: located.File})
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

// locate says where a values file is: in the source that a $ref names, at a URL,
// in a published chart, or relative to the chart's folder or the repository's root. It enters the ref's repository.
func (s *source) locate(dir, written string, field manifest.Path) (values recipe.Values, found bool) {
	// In a list of sources a leading $ always starts a ref. In a single source it is a variable.
	if strings.HasPrefix(written, "$") && s.at[len(s.at)-1].IsIndex {
		return s.locateInRef(written, field)
	}
	switch name := s.substitute(written); {
	case hasUnknown(name):
		return values, false
	case fetch.IsURL(name):
		values.URL = name
	case strings.Contains(name, "://"):
		return values, s.fail(finding.NotChecked, field, "the values are read by a Helm plugin, and plugins are never run")
	case dir == "":
		values.ChartFile = path.Join(".", name)
	case path.IsAbs(name):
		values.File = path.Join(".", name)
	default:
		values.File = path.Join(dir, name)
	}
	return values, true
}

func (s *source) locateInRef(written string, field manifest.Path) (values recipe.Values, found bool) {
	ref, rest, _ := strings.Cut(written[1:], "/")
	sources, _ := sourcesOf(s.app.object)
	i := slices.IndexFunc(sources, func(other fields) bool { return ref != "" && textAt(other, "ref") == ref || hasUnknown(other["ref"]) })
	switch {
	case i < 0:
		return values, s.fail(finding.BuildFailed, field, "no source has ref: %s", ref)
	case len(sources) == 1:
		return values, s.fail(finding.BuildFailed, field, "a ref counts only where there are several sources")
	case textAt(sources[i], "chart") != "":
		return values, s.fail(finding.BuildFailed, field, "the source with ref: %s is a chart, and Argo CD takes no files from one", ref)
	case hasUnknown(sources[i]) || hasUnknown(s.substitute(rest)):
		return values, false
	}
	s.ref = s.at[:len(s.at)-1].Index(i)
	return recipe.Values{File: path.Join(".", s.substitute(rest))}, s.enter(textAt(sources[i], "repoURL"), textAt(sources[i], "targetRevision"), "the values are", field)
}
