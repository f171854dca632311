package discover

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// need is something in a kustomization that Argo CD does only if its settings allow it.
type need struct {
	isMet func(argocd.BuildOptions) bool
	// file and entry say where it is written. Without a file it is in the Application.
	file, entry, message string
}

// checkBuildOptions holds each kustomization to the settings of the Argo CD that builds it, if the repository has them.
// Builds always run with everything allowed, so that their resources are checked either way.
func (s *Snapshot) checkBuildOptions(renderer *render.Renderer) {
	allSettings := sync.OnceValue(func() []*deploy.Object { return s.argoSettings(renderer) })
	for _, holder := range s.Deployments {
		for i := range s.Links[holder] {
			link := &s.Links[holder][i]
			for _, d := range link.Deployments {
				if d.Origin.Tool != deploy.ArgoCD || d.Recipe.Kustomize == nil || !d.Policy.IsLiteral {
					continue
				}
				if needs := needsOf(renderer.Index, d); len(needs) > 0 {
					link.Problems = append(link.Problems, unmet(renderer.Index, needs, link.Object, d, settingsOf(link.Object, allSettings()))...)
				}
			}
		}
	}
}

// argoSettings finds every argocd-cm. A fragment's may be a patch, and a chart that nothing deploys may get other values.
func (s *Snapshot) argoSettings(renderer *render.Renderer) []*deploy.Object {
	return slices.Concat(parallel.MapN(renderer.Width(), s.Deployments, func(d *deploy.Deployment) (found []*deploy.Object) {
		if d.IsFragment || d.Origin == nil && d.Recipe.Helm != nil || !renderer.Index.MayHold(d, argocd.SettingsName) {
			return nil
		}
		for _, item := range renderer.Render(d).Items(argocd.SettingsName) {
			if item.Is("", "ConfigMap") && item.Name == argocd.SettingsName {
				found = append(found, &deploy.Object{Item: item, Deployment: d})
			}
		}
		return found
	})...)
}

// settingsOf picks the settings that may be those of the Argo CD which holds an Application: the
// ones that are deployed with it or with what deploys it, or else all that may go to its cluster.
func settingsOf(holder *deploy.Object, all []*deploy.Object) []*deploy.Object {
	possible := slices.DeleteFunc(slices.Clone(all), func(settings *deploy.Object) bool {
		a, b := settings.Destination(), holder.Destination()
		return a != b && a != "" && b != "" || !settings.Deployment.Cluster.MayBe(holder.Deployment.Cluster)
	})
	near := slices.DeleteFunc(slices.Clone(possible), func(settings *deploy.Object) bool { return !comesFrom(holder.Deployment, settings.Deployment) })
	if len(near) > 0 {
		return near
	}
	return possible
}

func needsOf(index *inputs.Index, d *deploy.Deployment) (needs []need) {
	if version := d.Recipe.Kustomize.Version; version != "" {
		needs = append(needs, need{isMet: func(o argocd.BuildOptions) bool { return o.HasVersion },
			message: fmt.Sprintf("the source asks for kustomize %s, which %s does not register", version, argocd.SettingsName)})
	}
	for _, file := range index.Of(d).Files {
		if file.Role != kustomize.Settings {
			continue
		}
		dir := path.Dir(file.Name)
		k, chart := index.Kustomization(dir), ""
		for _, download := range k.Remote {
			chart = cmp.Or(chart, download.Chart.Name)
		}
		for _, input := range k.Inputs {
			switch {
			case input.Role == kustomize.Chart:
				chart = cmp.Or(chart, input.Entry)
			case input.Role != kustomize.Base && input.Role != kustomize.Encrypted && input.Role != kustomize.Settings && !repo.Under(input.Name, dir):
				needs = append(needs, need{func(o argocd.BuildOptions) bool { return o.AnyFile }, file.Name, input.Entry, fmt.Sprintf(
					"%s is outside the folder of its kustomization, and kustomize.buildOptions in %s lacks --load-restrictor LoadRestrictionsNone", input.Name, argocd.SettingsName)})
			}
		}
		if chart != "" {
			needs = append(needs, need{func(o argocd.BuildOptions) bool { return o.Helm }, file.Name, chart, fmt.Sprintf(
				"%s has a Helm chart, and kustomize.buildOptions in %s lacks --enable-helm", file.Name, argocd.SettingsName)})
		}
	}
	return needs
}

// unmet reports the needs that none of the settings meet.
func unmet(index *inputs.Index, needs []need, holder *deploy.Object, d *deploy.Deployment, settings []*deploy.Object) (problems []manifest.Problem) {
	optionsIn := func(o *deploy.Object) argocd.BuildOptions {
		return argocd.BuildOptionsIn(o.Resource, d.Recipe.Kustomize.Version)
	}
	for _, one := range needs {
		if len(settings) == 0 || slices.ContainsFunc(settings, func(o *deploy.Object) bool { return one.isMet(optionsIn(o)) }) {
			continue
		}
		problem := manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: one.message, Path: d.Origin.Field.Key("kustomize", "version"),
			Related: []manifest.Reference{settings[0].Field(optionsIn(settings[0]).Field, "Argo CD's settings")}}
		if one.file != "" {
			problem.Path, problem.Place = d.Origin.Field.Key("path"), finding.Place{File: one.file, Line: lineOf(index.Text(one.file), one.entry)}
			problem.Related = append(problem.Related, holder.Field(problem.Path, "the source that builds it"))
		}
		// A plugin may claim a source by its files, without being named.
		if len(index.Mentioning("ConfigManagementPlugin").Names) > 0 {
			problem.Severity = finding.Warning
		}
		problems = append(problems, problem)
	}
	return problems
}

// lineOf finds the first line of a kustomization that has an entry as one of its words.
func lineOf(text []byte, entry string) int {
	return 1 + max(0, slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		line, _, _ = strings.Cut(line, "#")
		return slices.Contains(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r[]{},=\"'", r) }), entry)
	}))
}
