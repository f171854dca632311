//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
)

func (g *gitea) application(name, path string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  source: {repoURL: "%s/dev/gitops.git", path: %s}
  destination: {name: in-cluster, namespace: %[1]s}
  syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
`, name, g.env["GITEA_URL"], path)
}

// wantDiff runs a green job, and checks that the pull request then has one comment with these texts.
func (p *giteaPull) wantDiff(texts ...string) giteaComment {
	p.t.Helper()
	p.run("INPUT_SKIP=Application").Want(p.t, 0)
	p.want(1)
	comment := p.conversation()[0]
	forgetest.Contains(p.t, comment.Body, texts...)
	return comment
}

// wantUpdatedInPlace pushes more, and checks that the same comment then says so.
func (p *giteaPull) wantUpdatedInPlace(first giteaComment, text string, files ...string) {
	p.t.Helper()
	p.push(files...)
	if again := p.wantDiff(text); again.ID != first.ID || strings.Contains(first.Body, text) {
		p.t.Errorf("comment %d was\n%s\nand %d is\n%s", first.ID, first.Body, again.ID, again.Body)
	}
}

func giteaChartBump(t *testing.T, g *gitea) {
	const label = "metadata:\n  labels: {helm.sh/chart: 'shop-{{ .Chart.Version }}'}\n"
	chart := func(version string) string { return "{apiVersion: v2, name: shop, version: " + version + "}\n" }
	workload := func(replicas string) string {
		return strings.NewReplacer("\nmetadata:\n", "\n"+label, "1.4.2", "{{ .Chart.Version }}").Replace(forgetest.Deployment("shop", "replicas: "+replicas))
	}
	binding := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\n" + label + "  name: shop\n" +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}\nsubjects: [{kind: ServiceAccount, name: default, namespace: shop}]\n"
	p := g.open(t, []string{"apps/shop.yaml", g.application("shop", "charts/shop"), "charts/shop/Chart.yaml", chart("1.4.2"), "charts/shop/templates/deployment.yaml", workload("3"),
		"charts/shop/templates/settings.yaml", "apiVersion: v1\nkind: ConfigMap\n" + label + "  name: shop\n"},
		"charts/shop/Chart.yaml", chart("2.0.0"), "charts/shop/templates/deployment.yaml", workload("1"), "charts/shop/templates/binding.yaml", binding)
	first := p.wantDiff("cluster-admin", "major version", "-  replicas: 3\n+  replicas: 1", "chart and version labels: 2 fields")
	p.wantUpdatedInPlace(first, "+  replicas: 2", "charts/shop/templates/deployment.yaml", workload("2"))
}

func giteaBaseEdit(t *testing.T, g *gitea) {
	base := []string{"base/kustomization.yaml", "resources: [web.yaml]\n", "base/web.yaml", soundWeb()}
	for i := range 40 {
		base = append(base, fmt.Sprintf("tenants/t%02d/kustomization.yaml", i), fmt.Sprintf("namespace: t%02d\nresources: [../../base]\n", i))
	}
	p := g.open(t, base, "base/web.yaml", strings.Replace(soundWeb(), "1.4.2", "1.5.0", 1))
	first := p.wantDiff("40 resources changed in 40 targets", "`1.4.2` | `1.5.0`")
	if count := strings.Count(first.Body, "<details>"); count != 1 {
		t.Errorf("one change is shown %d times", count)
	}
	p.wantUpdatedInPlace(first, "1.6.0", "base/web.yaml", strings.Replace(soundWeb(), "1.4.2", "1.6.0", 1))
}

func giteaDeletion(t *testing.T, g *gitea) {
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: orders}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}}\n"
	p := g.open(t, []string{"apps/shop.yaml", g.application("shop", "shop"), "shop/kustomization.yaml", "resources: [web.yaml, claim.yaml]\n", "shop/web.yaml", soundWeb(), "shop/claim.yaml", claim},
		"shop/kustomization.yaml", "resources: [web.yaml]\n")
	first := p.wantDiff("1 risk", "PersistentVolumeClaim `shop/orders` will be deleted")
	p.wantUpdatedInPlace(first, "✅", "shop/kustomization.yaml", "resources: [claim.yaml, web.yaml]\n")
}
