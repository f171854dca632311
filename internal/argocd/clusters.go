package argocd

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// SecretTypeLabel marks the Secrets that configure Argo CD.
const SecretTypeLabel = "argocd.argoproj.io/secret-type"

// Cluster is a cluster that is registered with Argo CD.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
	// Secret is the name of the Secret that registers it, if that is in the repository.
	Secret string
	// IsCertain says that the Secret goes to the Argo CD in question.
	IsCertain bool
}

// ClusterFromSecret reads a Secret that registers a cluster. It takes none of the credentials.
func ClusterFromSecret(r *manifest.Resource) (Cluster, bool) {
	if !r.Is("", "Secret") || textAt(r.Object, "metadata", "labels", SecretTypeLabel) != "cluster" || r.Object["sops"] != nil {
		return Cluster{}, false
	}
	cluster := Cluster{Name: secretValue(r, "name"), Server: secretValue(r, "server"), Project: secretValue(r, "project"), Secret: r.Name,
		Labels: pairsAt(r.Object, "metadata", "labels"), Annotations: pairsAt(r.Object, "metadata", "annotations")}
	delete(cluster.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return cluster, cluster.Server != ""
}

// destination resolves a cluster's name to its server, where the repository tells it.
func (r Repository) destination(written fields) deploy.Cluster {
	server, name := known(textAt(written, "server")), known(textAt(written, "name"))
	if i := slices.IndexFunc(r.Clusters, func(c Cluster) bool { return c.Name == name }); server == "" && name != "" && i >= 0 {
		server = r.Clusters[i].Server
	}
	switch {
	case strings.ContainsAny(server+name, "{$<"): // a placeholder
		return deploy.Cluster{}
	case server == "" && name == "in-cluster":
		return deploy.Cluster{Server: deploy.LocalServer}
	case server == "":
		return deploy.Cluster{Name: name}
	}
	return deploy.Cluster{Server: strings.TrimSuffix(server, "/")}
}

func (s *set) clusters(spec fields, at manifest.Path) ([]row, error) {
	const remedy = " (list them under clusters in .kubevet.yaml)"
	selector, known := fieldsAt(spec, "selector"), s.repository.Clusters
	if hasUnknown(selector) {
		return []row{s.notKnown(at, "the generator's clusters are not known"+remedy, false)}, nil
	}
	if err := checkSelector(typed[metav1.LabelSelector](selector)); err != nil {
		return nil, &setError{at: at.Key("selector"), cause: err}
	}
	var rows []row
	// Without a Secret the local cluster has no labels, and any selector leaves it out.
	if len(withoutEmpty(selector)) == 0 && !slices.ContainsFunc(known, func(c Cluster) bool { return c.Server == deploy.LocalServer }) {
		rows = append(rows, row{params: Cluster{Name: "in-cluster", Server: deploy.LocalServer}.params(), from: Provenance{Assumed: true, Implied: len(known) == 0}})
	}
	for _, cluster := range slices.SortedStableFunc(slices.Values(known), func(a, b Cluster) int { return cmp.Compare(a.Secret, b.Secret) }) {
		labels, _ := asFields(cluster.Labels)
		if labels[SecretTypeLabel] = "cluster"; !selects(selector, labels, false) {
			continue
		}
		params, annotations := cluster.params(), cluster.Annotations
		if s.templater.isGo {
			params["metadata"] = fields{}
		}
		if !cluster.IsCertain && annotations == nil {
			annotations = map[string]string{} // it may have some
		}
		s.addPairs(params, pairsAt(labels), "metadata", "labels")
		s.addPairs(params, annotations, "metadata", "annotations")
		rows = append(rows, row{params: params, from: Provenance{Assumed: !cluster.IsCertain}})
	}
	// The repository need not hold every cluster's Secret, so no match proves nothing.
	if rows == nil || len(known) == 0 {
		others := s.notKnown(at, "the generator's clusters are not known"+remedy, false)
		others.spare = rows != nil
		rows = append(rows, others)
	}
	return rows, nil
}

func (c Cluster) params() fields {
	return fields{"name": c.Name, "nameNormalized": normalize(c.Name), "server": c.Server, "project": c.Project}
}

// flatList gathers the rows of all clusters into one.
func flatList(rows []row) []row {
	if rows[0].from.Open {
		return []row{unknownRow(false)}
	}
	var clusters []any
	all := row{}
	for _, one := range slices.DeleteFunc(rows, func(r row) bool { return r.spare }) {
		clusters = append(clusters, one.params)
		all = all.with(one, fields{"clusters": clusters})
	}
	return []row{all}
}
