package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// application is an Application as written, or as an ApplicationSet made it.
type application struct {
	object fields
	// place turns a path in object into one in the planned resource. It is nil when they are the same.
	place func(manifest.Path) manifest.Path
	// owner is the object as a resource, or nil if it is not known in full.
	owner *manifest.Resource
	// row tells how it was generated, if it was.
	row         Provenance
	isGenerated bool
}

// source is one source of an Application on its way to becoming a Deployment.
type source struct {
	*planner
	app        application
	spec       fields
	at         manifest.Path
	deployment *deploy.Deployment
	// hasPlugin says that something may substitute placeholders.
	hasPlugin bool
}

// sourcesOf returns an Application's sources and the path of each.
func sourcesOf(object fields) (sources []fields, paths []manifest.Path) {
	if dry := fieldsAt(object, "spec", "sourceHydrator", "drySource"); dry != nil {
		return []fields{dry}, []manifest.Path{manifest.Keys("spec", "sourceHydrator", "drySource")}
	}
	for i, listed := range listAt(object, "spec", "sources") {
		sources, paths = append(sources, fieldsAt(listed)), append(paths, manifest.Keys("spec", "sources").Index(i))
	}
	if single := fieldsAt(object, "spec", "source"); single != nil && sources == nil {
		return []fields{single}, []manifest.Path{manifest.Keys("spec", "source")}
	}
	return sources, paths
}

func (p *planner) planApplication(app application) {
	if app.place == nil {
		app.place = func(at manifest.Path) manifest.Path { return at }
	}
	sources, paths := sourcesOf(app.object)
	for i, spec := range sources {
		s := &source{planner: p, app: app, spec: spec, at: paths[i]}
		s.deployment = &deploy.Deployment{
			Cluster: p.destination(fieldsAt(app.object, "spec", "destination")),
			Project: known(textAt(app.object, "spec", "project")), Namespace: known(s.namespace()),
			Policy: policyOf(app.object), Reads: slices.Clip(app.row.Reads),
			Origin: &deploy.Origin{Tool: deploy.ArgoCD, Field: app.place(s.at), Owner: app.owner, Name: shown(s.name())},
		}
		if s.plan() && p.isNew(s.deployment.Key()) {
			s.deployment.Policy.IsLiteral = !s.hasPlugin
			p.result.Deployments = append(p.result.Deployments, s.deployment)
		}
	}
}

func (s *source) name() string { return textAt(s.app.object, "metadata", "name") }

func (s *source) namespace() string { return textAt(s.app.object, "spec", "destination", "namespace") }

// fail reports a problem at a field of the source, and returns false for its caller to pass on.
func (s *source) fail(rule finding.Rule, field manifest.Path, format string, arguments ...any) bool {
	s.report(manifest.Problem{Severity: s.app.row.severity(), Rule: rule, Path: s.app.place(slices.Concat(s.at, field)), Message: fmt.Sprintf(format, arguments...)})
	return false
}

// plan fills in the deployment. It returns false if the source yields nothing that can be checked.
func (s *source) plan() bool {
	url, dir, chart := textAt(s.spec, "repoURL"), textAt(s.spec, "path"), textAt(s.spec, "chart")
	isChart := chart != "" || strings.HasPrefix(url, "oci://") && s.spec["helm"] != nil
	switch {
	case url == "" || hasUnknown(s.spec):
		// Validation reports the first, and the generator's notice covers the second.
		return false
	case isChart && s.spec["plugin"] != nil:
		return s.fail(finding.NotChecked, manifest.Keys("plugin"), "a plugin renders this chart, and plugins are never run")
	case isChart:
		return s.planRemoteChart()
	case dir == "" && s.spec["ref"] != nil:
		return false
	case dir == "":
		return s.fail(finding.NotChecked, nil, "the source has neither a path nor a chart")
	}
	if field, reason := s.elsewhere(url, textAt(s.spec, "targetRevision")); reason != "" {
		return s.fail(finding.NotChecked, manifest.Keys(field), "the source is in %s", reason)
	}
	if path.IsAbs(dir) {
		return s.fail(finding.OutsideRepository, manifest.Keys("path"), "the path %s is absolute, which Argo CD refuses; drop the leading slash", dir)
	}
	s.deployment.Path = path.Clean(dir)
	return s.exists(s.deployment.Path, manifest.Keys("path"), true) && s.applyOverrideFiles() && s.planFolder()
}

// elsewhere says why a repository and revision are not the files at hand, and which field makes it so.
func (r Repository) elsewhere(url, revision string) (field, reason string) {
	if !r.Self.HasURL(url) {
		// What stands before an @ may be a token.
		if scheme, rest, found := strings.Cut(url, "://"); found {
			url = scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
		}
		return "repoURL", "another repository, " + url
	}
	if !r.Self.IsWorkingTree(revision) {
		return "targetRevision", "another revision, " + revision
	}
	return "", ""
}

// exists reports whether a folder or file that a field names is there, and complains if not.
func (s *source) exists(name string, field manifest.Path, wantFolder bool) bool {
	_, kind, err := s.Tree.Resolve(name)
	what := "file"
	if wantFolder {
		what = "folder"
	}
	switch {
	case err == nil && kind.IsDir() == wantFolder:
		return true
	case err == nil:
		return s.fail(finding.BuildFailed, field, "%s is not a %s", name, what)
	case errors.Is(err, repo.ErrOutside):
		return s.fail(finding.OutsideRepository, field, "%s leads outside the repository", name)
	case strings.Contains(name, "${") || strings.Contains(name, "{{") && !s.app.isGenerated:
		return s.fail(finding.NotChecked, field, "%s holds a placeholder", name)
	}
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.MissingPath, Clue: name, Message: fmt.Sprintf("the %s %s is not in the repository", what, name)}
	if !errors.Is(err, fs.ErrNotExist) {
		problem = repo.Problem("", err)
	}
	problem.Path, problem.Unfinished = s.app.place(slices.Concat(s.at, field)), repo.IsAbsent(err)
	written, _ := problem.Path.Follow(s.resource.Object)
	// Generators often give combinations that nobody means to deploy.
	if problem.Rule == finding.MissingPath && s.app.isGenerated && strings.Contains(textAt(written), "{{") {
		if problem.Severity = finding.Warning; s.app.row.Open {
			s.result.Missing = append(s.result.Missing, problem)
			return false
		}
	}
	s.report(problem)
	return false
}

// applyOverrideFiles merges in the .argocd-source files of the source's folder.
func (s *source) applyOverrideFiles() bool {
	for _, file := range []string{".argocd-source.yaml", ".argocd-source-" + s.name() + ".yaml"} {
		name := path.Join(s.deployment.Path, file)
		data, err := s.Tree.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var patch any
		if err == nil {
			patch, err = parseYAML(data)
		}
		if err != nil {
			return s.fail(finding.BuildFailed, manifest.Keys("path"), "%s cannot be used: %v", name, err)
		}
		patched := overlay(s.spec, fieldsAt(patch))
		for _, fixed := range []string{"repoURL", "path", "chart", "targetRevision"} {
			patched[fixed] = s.spec[fixed]
		}
		s.spec, s.deployment.Reads = patched, append(s.deployment.Reads, name)
	}
	return true
}

// planFolder picks the tool: the one that the source names, else the one that the files suggest.
func (s *source) planFolder() bool {
	var named []string
	for _, tool := range []string{"helm", "kustomize", "directory", "plugin"} {
		if block := fieldsAt(s.spec, tool); block != nil && (tool == "plugin" || len(withoutEmpty(block)) > 0) {
			named = append(named, tool)
		}
	}
	if len(named) > 1 {
		return s.fail(finding.BuildFailed, manifest.Keys(named[1]), "the source sets both %s and %s; Argo CD allows one", named[0], named[1])
	}
	has := func(file string) bool { return s.Tree.IsFile(path.Join(s.deployment.Path, file)) }
	isKustomization, isChart := slices.ContainsFunc([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, has), has("Chart.yaml")
	tool := strings.Join(named, "")
	if tool == "plugin" {
		if options := withoutEmpty(fieldsAt(s.spec, "plugin")); isChart && !isKustomization && (options["env"] != nil || options["parameters"] != nil) {
			return s.fail(finding.NotChecked, manifest.Keys("plugin"), "a plugin gives the chart in %s its values, and plugins are never run", s.deployment.Path)
		}
		tool, s.hasPlugin, s.deployment.LeftOut = "", true, "its plugin was not run"
	}
	switch {
	case tool == "kustomize" && !isKustomization:
		return s.fail(finding.BuildFailed, manifest.Keys("kustomize"), "the source has kustomize options, but %s has no kustomization.yaml", s.deployment.Path)
	case tool == "helm" && !isChart:
		return s.fail(finding.BuildFailed, manifest.Keys("helm"), "the source has helm options, but %s has no Chart.yaml", s.deployment.Path)
	case isKustomization && cmp.Or(tool, "kustomize") == "kustomize":
		return s.planKustomization()
	case isChart && cmp.Or(tool, "helm") == "helm":
		return s.planChart()
	default:
		return s.planDirectory()
	}
}

// standInRevision takes the place of the commit being synced, so that renders do not vary with it.
const standInRevision = "abcdef0123456789abcdef0123456789abcdef01"

// substitute expands the variables of Argo CD's build environment.
func (s *source) substitute(text string) string {
	return os.Expand(text, func(variable string) string {
		switch variable {
		case "$":
			return "$"
		case "ARGOCD_APP_NAME":
			return s.name()
		case "ARGOCD_APP_NAMESPACE":
			return s.namespace()
		case "ARGOCD_APP_PROJECT_NAME":
			return textAt(s.app.object, "spec", "project")
		case "ARGOCD_APP_REVISION":
			return standInRevision
		case "ARGOCD_APP_REVISION_SHORT":
			return standInRevision[:7]
		case "ARGOCD_APP_REVISION_SHORT_8":
			return standInRevision[:8]
		case "ARGOCD_APP_SOURCE_PATH":
			return textAt(s.spec, "path")
		case "ARGOCD_APP_SOURCE_REPO_URL":
			return textAt(s.spec, "repoURL")
		case "ARGOCD_APP_SOURCE_TARGET_REVISION":
			return textAt(s.spec, "targetRevision")
		}
		return ""
	})
}

func (s *source) substituteAll(pairs map[string]string) map[string]string {
	for key, value := range pairs {
		pairs[key] = s.substitute(value)
	}
	return pairs
}
