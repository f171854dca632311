package deploy

import "strings"

// Version is the Kubernetes version that the user gave for a cluster.
type Version struct {
	// Name is the cluster's name or, for one that the repository sets up, the path that does so. Server may be empty.
	Name, Server string
	Kubernetes   string
}

// Versions are the exceptions to the version of the run.
type Versions []Version

// Of returns the entry for a cluster, or the zero Version. The path that sets up
// a cluster says more than its server, which all local clusters share.
func (v Versions) Of(cluster Cluster) Version {
	var byPath, byName Version
	for _, entry := range v {
		// Until discovery ends, a bootstrap may be a file in the folder that will name the cluster.
		if cluster.Bootstrap != "" && strings.HasPrefix(cluster.Bootstrap+"/", entry.Name+"/") && entry.Server == "" && len(entry.Name) > len(byPath.Name) {
			byPath = entry
		}
		if byName.Name == "" && entry.names(cluster) {
			byName = entry
		}
	}
	if byPath.Name != "" {
		return byPath
	}
	return byName
}

func (v Version) names(cluster Cluster) bool {
	if v.Server != "" {
		return strings.TrimSuffix(v.Server, "/") == cluster.Server
	}
	cluster.Bootstrap = ""
	return v.Name == cluster.String()
}
