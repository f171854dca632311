package argocd_test

import (
	"reflect"
	"testing"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
)

func TestOrderAndPruningOfAnObject(t *testing.T) {
	const hook, wave = "argocd.argoproj.io/hook: ", "argocd.argoproj.io/sync-wave: "
	for annotations, want := range map[string]deploy.Apply{
		"":                           {},
		wave + "'-2'":                {Wave: -2},
		wave + "first":               {},
		hook + "'PostSync, PreSync'": {Phase: deploy.BeforeSync, IsHook: true, IsKept: true},
		hook + "SyncFail, helm.sh/hook: pre-install":           {Phase: deploy.OnFailure, IsHook: true, IsKept: true},
		"helm.sh/hook: post-upgrade, helm.sh/hook-weight: '5'": {Phase: deploy.AfterSync, Wave: 5, IsHook: true, IsKept: true},
		"argocd.argoproj.io/sync-options: 'A=b, Prune=false'":  {IsKept: true},
	} {
		got := argocd.Apply(deploy.Policy{}, parse(t, "metadata: {name: a, annotations: {"+annotations+"}}"))
		if got.Recreates = false; got != want {
			t.Errorf("%q gives %+v, want %+v", annotations, got, want)
		}
	}
}

func TestSyncPolicy(t *testing.T) {
	const labels = "managedNamespaceMetadata: {labels: {a: b}}"
	for syncPolicy, want := range map[string]deploy.Policy{
		"automated: {}": {IsAutomated: true},
		"automated: {prune: true, allowEmpty: true}":      {IsAutomated: true, Prunes: true, AllowsEmpty: true},
		"automated: {prune: true, enabled: false}":        {},
		"syncOptions: [CreateNamespace=true], " + labels:  {CreatesNamespace: true, NamespaceLabels: map[string]string{"a": "b"}},
		"syncOptions: [CreateNamespace=True], " + labels:  {},
		"syncOptions: [FailOnSharedResource=true]":        {RefusesShared: true},
		"syncOptions: [SkipDryRunOnMissingResource=true]": {Apply: deploy.Apply{SkipsDryRunIfKindMissing: true}},
	} {
		application := argo(t, "Application", "source: {repoURL: here, path: extra}, syncPolicy: {"+syncPolicy+"}")
		want.Method, want.Diff, want.IsLiteral = deploy.ClientSide, deploy.ClientSide, true
		if got := plan(application, repository(t)).Deployments[0].Policy; !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, want %+v", syncPolicy, got, want)
		}
	}
}
