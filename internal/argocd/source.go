package argocd

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// source is one source of an Application on its way to becoming deployments.
type source struct {
	repository Repository
	planner    *planner
	app        application
	spec       sourceSpec
	at         manifest.Path
	// from is set when repository is not the checkout.
	from *recipe.Repository
	// ref is the path of the other source whose files a $ref has led to.
	ref manifest.Path
	// shared is what the source's deployments have in common.
	shared deploy.Deployment
	copies []deploy.CopiedValues
}

// fail reports a problem at a field of the source, and returns false for its caller to pass on.
func (s *source) fail(rule finding.Rule, field manifest.Path, format string, arguments ...any) bool {
	s.planner.report(s.app.problem(rule, slices.Concat(s.at, field), format, arguments...))
	return false
}

// leaveToPlugin says that a folder is not rendered. With the folder as the clue, an edit in it is reported too.
func (s *source) leaveToPlugin(dir, what string) {
	problem := s.app.problem(finding.NotChecked, slices.Concat(s.at, manifest.Keys("plugin")), "a plugin %s %s, and plugins are never run", what, dir)
	if s.from == nil {
		problem.Clue = dir
	}
	s.planner.report(problem)
}

// deploy adds a deployment of the file or folder called name to the plan.
func (s *source) deploy(name string, how recipe.Recipe) {
	d := s.shared
	how.Source = s.from
	d.Path, d.Recipe, d.Policy.IsLiteral = name, how, s.spec.Plugin == nil
	d.Origin = &deploy.Origin{Tool: deploy.ArgoCD, Field: s.app.place(s.at), Owner: s.app.owner, Name: shown(s.app.name()), Copies: s.copies}
	if s.planner.isNew(d.Key()) {
		s.planner.result.Deployments = append(s.planner.result.Deployments, &d)
	}
}

// plan deploys the source, or reports why it cannot be.
func (s *source) plan() {
	s.spec.dropEmptyOptions()
	isChart := s.spec.Chart != "" || strings.HasPrefix(s.spec.RepoURL, "oci://") && s.spec.Helm != nil
	switch dir := path.Clean(s.spec.Path); {
	case s.spec.RepoURL == "" || s.spec.Path == "" && s.spec.Chart == "" || s.spec.Chart != "" && s.spec.TargetRevision == "":
		// It only lends its files, or the spec is refused.
	case !s.namesOneTool():
	case isChart && s.spec.Plugin != nil:
		s.fail(finding.NotChecked, manifest.Keys("plugin"), "a plugin renders this chart, and plugins are never run")
	case isChart:
		s.planChart("")
	case !s.enter(s.spec.RepoURL, s.spec.TargetRevision, "the source is", nil):
	case path.IsAbs(dir):
		s.fail(finding.OutsideRepository, manifest.Keys("path"), "the path %s is absolute, which Argo CD refuses; drop the leading slash", dir)
	case s.exists(dir, manifest.Keys("path"), true) && s.applyOverrideFiles(dir) && s.namesOneTool():
		s.planFolder(dir)
	}
}

// dropEmptyOptions removes the blocks that do not choose a tool, as they ask nothing of it.
func (spec *sourceSpec) dropEmptyOptions() {
	if spec.Helm != nil && len(untyped(spec.Helm)) == 0 {
		spec.Helm = nil
	}
	if spec.Directory != nil && len(withoutEmpty(untyped(spec.Directory))) == 0 {
		spec.Directory = nil
	}
	if spec.Kustomize != nil {
		asked := *spec.Kustomize
		asked.ForceCommonLabels, asked.LabelWithoutSelector, asked.LabelIncludeTemplates = false, false, false
		if asked.ForceCommonAnnotations, asked.CommonAnnotationsEnvsubst = false, false; len(untyped(asked)) == 0 {
			spec.Kustomize = nil
		}
	}
}

// tools lists the tools that the source has options for.
func (spec *sourceSpec) tools() (named []string) {
	for i, isNamed := range []bool{spec.Helm != nil, spec.Kustomize != nil, spec.Directory != nil, spec.Plugin != nil} {
		if isNamed {
			named = append(named, []string{"helm", "kustomize", "directory", "plugin"}[i])
		}
	}
	return named
}

func (s *source) namesOneTool() bool {
	named := s.spec.tools()
	return len(named) < 2 || s.fail(finding.BuildFailed, manifest.Keys(named[1]), "the source sets both %s and %s; Argo CD allows one", named[0], named[1])
}

// exists reports whether a folder or file that a field names is there, and complains if not.
func (s *source) exists(name string, field manifest.Path, wantFolder bool) bool {
	actual, kind, err := s.repository.Tree.Resolve(name)
	what, where := "file", "is not in the repository"
	if wantFolder {
		what = "folder"
	}
	switch {
	case err == nil && kind.IsDir() != wantFolder:
		return s.fail(finding.BuildFailed, field, "%s is not a %s", name, what)
	case err == nil && s.repository.isCommitted(actual):
		return true
	case err == nil:
		where = "is empty or ignored by git, so Argo CD does not get it"
	case errors.Is(err, repo.ErrOutside):
		return s.fail(finding.OutsideRepository, field, "%s leads outside the repository", name)
	case strings.Contains(name, "${") || s.app.generated == nil && strings.Contains(name, "{{") && strings.Contains(s.app.name(), "{{"):
		return s.fail(finding.NotChecked, field, "%s holds a placeholder", name)
	case s.from != nil:
		return s.missingThere(what, name, field, repo.IsAbsent(err))
	}
	problem := s.app.problem(finding.MissingPath, slices.Concat(s.at, field), "the %s %s %s", what, name, where)
	if at := problem.Path; err != nil && !errors.Is(err, fs.ErrNotExist) {
		problem = repo.Problem("", err)
		problem.Path, problem.Unfinished = at, repo.IsAbsent(err)
	} else if written, _ := at.Follow(s.planner.resource.Object); !strings.Contains(textAt(written), "{{") {
		problem.Severity = finding.Error // it fails whatever the generators give
	} else if from := s.app.provenance(); from.Open || from.Implied {
		problem.Clue = name
		s.planner.result.Missing = append(s.planner.result.Missing, problem)
		return false
	}
	s.planner.report(problem)
	return false
}

// applyOverrideFiles merges in the .argocd-source files of the source's folder.
func (s *source) applyOverrideFiles(dir string) bool {
	before := s.spec
	for _, file := range []string{".argocd-source.yaml", ".argocd-source-" + s.app.name() + ".yaml"} {
		name := path.Join(dir, file)
		data, err := s.repository.Tree.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, repo.ErrNotRegular) {
			continue
		}
		if err == nil {
			err = s.spec.override(data)
		}
		if err != nil {
			return s.fail(finding.BuildFailed, manifest.Keys("path"), "%s cannot be used: %v", name, err)
		}
		if s.from == nil {
			s.shared.Reads = append(s.shared.Reads, name)
		}
	}
	s.spec.RepoURL, s.spec.Path, s.spec.Chart, s.spec.TargetRevision = before.RepoURL, before.Path, before.Chart, before.TargetRevision
	return true
}

// override decodes the patched source onto the old one, as Argo CD does. So a null removes no option.
func (spec *sourceSpec) override(text []byte) error {
	patch, err := parseYAML(text)
	if err != nil {
		return err
	}
	if fieldsAt(patch) == nil {
		return errors.New("it must hold a map")
	}
	return decodeOnto(spec, asJSON(overlay(untyped(spec), fieldsAt(patch))))
}

// planFolder uses the tool that the source names, else the one that the files suggest.
func (s *source) planFolder(dir string) {
	has := func(file string) bool { return s.repository.Tree.IsFile(path.Join(dir, file)) }
	tool := strings.Join(s.spec.tools(), "")
	if s.repository.isLink(dir) && cmp.Or(tool, "directory") == "directory" {
		problem := s.app.problem(finding.MissingPath, s.at.Key("path"), "%s is a symbolic link, which Argo CD does not follow, so it deploys nothing; name the folder itself", dir)
		problem.Severity = finding.Warning
		s.planner.report(problem)
		return
	}
	if tool == "" || tool == "plugin" {
		tool = s.detectTool(dir)
	}
	if s.spec.Plugin != nil {
		s.shared.LeftOut = "its plugin was not run"
	}
	switch plugin := s.spec.Plugin; {
	case tool == "kustomize" && !slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), has):
		s.fail(finding.BuildFailed, manifest.Keys("kustomize"), "the source has kustomize options, but %s has no kustomization.yaml", dir)
	case tool == "kustomize":
		s.planKustomization(dir)
	case tool == "helm" && plugin != nil && (len(plugin.Env)+len(plugin.Parameters) > 0 || !has("Chart.yaml")):
		s.leaveToPlugin(dir, "gives its values to the chart in")
	case tool == "helm" && !has("Chart.yaml") && s.spec.Helm != nil:
		s.fail(finding.BuildFailed, manifest.Keys("helm"), "the source has helm options, but %s has no Chart.yaml", dir)
	case tool == "helm" && !has("Chart.yaml"):
		s.fail(finding.BuildFailed, manifest.Keys("path"), "Argo CD takes %s for a chart, as the name of a file in it ends in Chart.yaml; rename the file", dir)
	case tool == "helm":
		s.planChart(dir)
	default:
		s.planDirectory(dir)
	}
}

// detectTool goes by the last file, in the order of names, that belongs to a tool.
func (s *source) detectTool(dir string) string {
	entries, _ := s.repository.Tree.List(dir) // it is known to exist
	for _, entry := range slices.Backward(entries) {
		switch {
		case entry.Type.IsDir():
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name):
			return "kustomize"
		case strings.HasSuffix(entry.Name, "Chart.yaml"):
			return "helm"
		}
	}
	return "directory"
}

// cluster reads the two fields with which a tool's options override what the cluster says.
func (s *source) cluster(tool, kubeVersion string, apiVersions []string) (cluster recipe.Cluster, isValid bool) {
	if _, err := version.ParseGeneric(kubeVersion); kubeVersion != "" && err != nil {
		return cluster, s.fail(finding.BuildFailed, manifest.Keys(tool, "kubeVersion"), "the Kubernetes version %q is not a version", kubeVersion)
	}
	return recipe.Cluster{KubeVersion: kubeVersion, APIVersions: apiVersions}, true
}
