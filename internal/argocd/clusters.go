package argocd

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// SecretTypeLabel marks the Secrets that configure Argo CD.
const SecretTypeLabel = "argocd.argoproj.io/secret-type"

// Cluster is a cluster that is registered with Argo CD.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
}

// ClusterFromSecret reads a Secret that registers a cluster. It takes none of the credentials.
func ClusterFromSecret(r *manifest.Resource) (Cluster, bool) {
	if !r.Is("", "Secret") || textAt(r.Object, "metadata", "labels", SecretTypeLabel) != "cluster" || r.Object["sops"] != nil {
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

func (s *set) clusters(spec fields, at manifest.Path) []row {
	selector := fieldsAt(spec, "selector")
	var rows []row
	var names []string
	for _, cluster := range s.Clusters {
		labels, _ := asFields(cluster.Labels)
		labels[SecretTypeLabel] = "cluster"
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
	if len(withoutEmpty(selector)) == 0 && !slices.ContainsFunc(s.Clusters, func(c Cluster) bool { return c.Server == deploy.LocalServer }) {
		rows = append(rows, s.clusterRow(Cluster{Name: "in-cluster", Server: deploy.LocalServer}, nil))
	}
	return rows
}

func (s *set) clusterRow(cluster Cluster, metadata fields) row {
	params := fields{"name": cluster.Name, "nameNormalized": normalize(cluster.Name), "server": cluster.Server, "project": cluster.Project}
	if metadata != nil {
		params["metadata"] = metadata
	}
	return row{params: s.shaped(params), Provenance: Provenance{Assumed: true}}
}

// flatList gathers the rows of all clusters into one.
func flatList(rows []row) []row {
	if rows[0].Open {
		return []row{unknownRow(false)}
	}
	clusters := make([]any, len(rows))
	for i, r := range rows {
		clusters[i] = r.params
	}
	return []row{{params: fields{"clusters": clusters}, Provenance: Provenance{Assumed: true}}}
}
