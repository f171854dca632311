package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

var waves = family{
	check:      badWave,
	dependents: func(_, _ *deploy.Object) []cluster.Query { return nil },
}

var waveField = manifest.Keys("metadata", "annotations", argocd.WaveAnnotation)

func badWave(s *Subject) []manifest.Problem {
	wave := s.Annotation(argocd.WaveAnnotation)
	if wave == "" || isFilledLater(wave) || s.Deployment.Origin != nil && !isArgoCD(s.Deployment) {
		return nil
	}
	if _, err := strconv.Atoi(wave); err == nil {
		return nil
	}
	return []manifest.Problem{{Severity: finding.Warning, Rule: finding.BadSyncWave, Path: waveField,
		Message: fmt.Sprintf("the sync wave %q is not a whole number, so Argo CD ignores it", wave)}}
}

func isArgoCD(d *deploy.Deployment) bool { return d.Origin != nil && d.Origin.Tool == deploy.ArgoCD }

// holdsUpSync reports whether later waves wait until an object has its pods or its volume.
func holdsUpSync(o *deploy.Object) bool {
	spec := manifest.Get[map[string]any](o.Object, "spec")
	return o.Kind != "CronJob" && o.Kind != "ReplicationController" && spec["replicas"] != int64(0) && spec["suspend"] != true && spec["paused"] != true
}

// neededTooEarly reports a prerequisite that only a later wave or phase of the same sync brings.
// Argo CD pulls Namespaces and CRDs forward, and nothing else.
func neededTooEarly(s *Subject, needed prerequisite) []manifest.Problem {
	if !isArgoCD(s.Deployment) || s.Apply.Phase > deploy.AfterSync || !holdsUpSync(s.Object) {
		return nil
	}
	sources := s.Model.Sources(s.Deployment)
	isInTime := func(o *deploy.Object) bool {
		apply := cluster.Apply(o)
		return cmp.Or(cmp.Compare(apply.Phase, s.Apply.Phase), cmp.Compare(apply.Wave, s.Apply.Wave)) <= 0
	}
	var own []*deploy.Object
	for _, d := range sources {
		own = append(own, s.Model.Find(d, cluster.Own, needed.Query)...)
	}
	isOthers := func(o *deploy.Object) bool { return !slices.Contains(sources, o.Deployment) }
	if len(own) == 0 || slices.ContainsFunc(own, isInTime) || slices.ContainsFunc(s.Model.Find(s.Deployment, cluster.Possible, needed.Query), isOthers) {
		return nil
	}
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.SyncOrder, Path: needed.at,
		Message: fmt.Sprintf("%s %s (%s) needs the %s %s, which comes later (%s), so a first sync never ends", s.Kind, s.Name, stageOf(s.Apply), needed.Kind, needed.Name, stageOf(cluster.Apply(own[0]))),
		Related: []manifest.Reference{own[0].Field(orderField(own[0]), "what comes too late")}}
	if at := orderField(s.Object); !slices.Equal(at, nameField) {
		problem.Related = append(problem.Related, s.Field(at, "what puts it first"))
	}
	// A claim may be bound to a volume that is there. And the cluster that a change goes to may have the rest already.
	if needed.Kind == storageKind.Kind || s.bringsFault(func(past *Subject) bool { return neededTooEarly(past, needed) != nil }) && len(s.Change.Base.FindIn(s.Deployment.Cluster, needed.Query)) > 0 {
		problem.Severity = finding.Warning
	}
	return []manifest.Problem{problem}
}

func stageOf(apply deploy.Apply) string {
	phases := map[deploy.Phase]string{deploy.BeforeSync: "PreSync", deploy.AfterSync: "PostSync", deploy.OnFailure: "SyncFail", deploy.OnDeletion: "deletion"}
	return strings.TrimSpace(fmt.Sprintf("%s wave %d", phases[apply.Phase], apply.Wave))
}

// orderField is the annotation that gives an object its place in a sync, or else its name.
func orderField(o *deploy.Object) manifest.Path {
	for _, key := range []string{argocd.WaveAnnotation, "argocd.argoproj.io/hook", "helm.sh/hook"} {
		if o.Annotation(key) != "" {
			return manifest.Keys("metadata", "annotations", key)
		}
	}
	return nameField
}
