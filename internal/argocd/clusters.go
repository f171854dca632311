package argocd

import (
	"encoding/base64"
	"slices"

	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	secretTypeLabel = "argocd.argoproj.io/secret-type"
	localServer     = "https://kubernetes.default.svc"
)

// Cluster is a cluster that is registered with Argo CD.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
}

// ClusterFromSecret reads a Secret that registers a cluster. It takes none of the credentials.
func ClusterFromSecret(r *manifest.Resource) (Cluster, bool) {
	if !r.Is("", "Secret") || textAt(r.Object, "metadata", "labels", secretTypeLabel) != "cluster" || r.Object["sops"] != nil {
		return Cluster{}, false
	}
	value := func(key string) string {
		if text := textAt(r.Object, "stringData", key); text != "" {
			return text
		}
		decoded, _ := base64.StdEncoding.DecodeString(textAt(r.Object, "data", key)) // validation reports bad base64
		return string(decoded)
	}
	cluster := Cluster{Name: value("name"), Server: value("server"), Project: value("project"),
		Labels: pairsAt(r.Object, "metadata", "labels"), Annotations: pairsAt(r.Object, "metadata", "annotations")}
	delete(cluster.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return cluster, cluster.Server != ""
}

func (s *set) clusters(spec fields, at manifest.Path) []row {
	selector := fieldsAt(spec, "selector")
	var rows []row
	var names []string
	for _, cluster := range s.Clusters {
		labels, _ := asFields(cluster.Labels)
		labels[secretTypeLabel] = "cluster"
		// Several targets may hold the Secret of one cluster.
		if !selects(selector, labels, false) || slices.Contains(names, cluster.Name) {
			continue
		}
		names = append(names, cluster.Name)
		rows = append(rows, s.clusterRow(cluster, fields{"labels": pairsAt(labels), "annotations": cluster.Annotations}))
	}
	// The repository need not hold every cluster's Secret, so no match proves nothing.
	if rows == nil || hasUnknown(selector) {
		return []row{s.notKnown(at, "the generator's clusters are not known (list them under clusters in .kubevet.yaml)", false)}
	}
	if len(withoutEmpty(selector)) == 0 && !slices.ContainsFunc(s.Clusters, func(c Cluster) bool { return c.Server == localServer }) {
		rows = append(rows, s.clusterRow(Cluster{Name: "in-cluster", Server: localServer}, nil))
	}
	return rows
}

func (s *set) clusterRow(cluster Cluster, metadata fields) row {
	params := fields{"name": cluster.Name, "nameNormalized": normalize(cluster.Name), "server": cluster.Server, "project": cluster.Project}
	if metadata != nil {
		params["metadata"] = metadata
	}
	return row{params: s.shaped(params), assumed: true}
}

// flatList gathers the rows of all clusters into one.
func flatList(rows []row) []row {
	if rows[0].open {
		return []row{{params: fields{}, open: true, assumed: true}}
	}
	clusters := make([]any, len(rows))
	for i, r := range rows {
		clusters[i] = r.params
	}
	return []row{{params: fields{"clusters": clusters}, assumed: true}}
}
