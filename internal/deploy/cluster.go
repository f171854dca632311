package deploy

// LocalServer is how a tool names the cluster that it runs in.
const LocalServer = "https://kubernetes.default.svc"

// Cluster is a destination. The zero Cluster is unknown.
type Cluster struct {
	// Server is the API server's URL. Name is set instead if the repository does not tell the URL.
	Server, Name string
	// Bootstrap tells local clusters apart, in a repository that sets up several. It is the path that sets this one up.
	Bootstrap string
}

// IsKnown reports whether anything names the cluster.
func (c Cluster) IsKnown() bool { return c != Cluster{} }

// Is reports whether two clusters are certainly the same.
func (c Cluster) Is(other Cluster) bool { return c.IsKnown() && c == other }

// MayBe reports whether two clusters could be the same.
func (c Cluster) MayBe(other Cluster) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return !c.IsKnown() || !other.IsKnown() || (c.Server == LocalServer) == (other.Server == LocalServer) &&
		!differ(c.Server, other.Server) && !differ(c.Name, other.Name) && !differ(c.Bootstrap, other.Bootstrap)
}

// String names the cluster for a person.
func (c Cluster) String() string {
	switch {
	case c.Bootstrap != "":
		return c.Bootstrap
	case c.Server == LocalServer:
		return "in-cluster"
	}
	return c.Server + c.Name
}
