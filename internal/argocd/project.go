package argocd

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Project is an AppProject. Its methods return the field that refuses something, or nil if that may be permitted.
type Project struct {
	*manifest.Resource
	// Home is the namespace that the project lands in, which is Argo CD's own.
	Home string
	// Secrets holds the repositories and clusters that are registered with Argo CD. One that names the project is permitted in it.
	Secrets []*manifest.Resource
}

// IsRegistration reports whether a resource is a Secret that registers a repository or a cluster.
func IsRegistration(r *manifest.Resource) bool {
	kind := textAt(r.Object, "metadata", "labels", SecretTypeLabel)
	return r.Is("", "Secret") && (kind == "repository" || kind == "cluster")
}

func secretValue(r *manifest.Resource, key string) string {
	decoded, _ := base64.StdEncoding.DecodeString(textAt(r.Object, "data", key)) // validation reports bad base64
	return cmp.Or(textAt(r.Object, "stringData", key), string(decoded))
}

// scoped returns one key of each Secret that names the project.
func (p Project) scoped(key string) (values []string) {
	for _, secret := range p.Secrets {
		if value := secretValue(secret, key); value != "" && secretValue(secret, "project") == p.Name {
			values = append(values, value)
		}
	}
	return values
}

// isOpen recognises text that something else fills in. A brace alone belongs to a glob.
func isOpen(text string) bool { return strings.Contains(text, "{{") || strings.ContainsAny(text, "$<") }

// RepoURLs returns the repoURL of each of an Application's sources, and its path.
func RepoURLs(application map[string]any) (urls []string, paths []manifest.Path) {
	sources, paths := sourcesOf(application)
	for i, source := range sources {
		urls, paths[i] = append(urls, textAt(source, "repoURL")), paths[i].Key("repoURL")
	}
	return urls, paths
}

// RefusesSource judges a repoURL. A negated pattern permits all that it does not match, and overrules the rest for what it does.
func (p Project) RefusesSource(repoURL string) manifest.Path {
	field, isPermitted := manifest.Keys("spec", "sourceRepos"), false
	for i, written := range append(textsAt(p.Object, "spec", "sourceRepos"), p.scoped("url")...) {
		pattern, isNegated := strings.CutPrefix(written, "!")
		isMatch := written == "*" || segmentMatcher(normalizeURL(pattern))(normalizeURL(repoURL))
		if isNegated && isMatch {
			return field.Index(i)
		}
		isPermitted = isPermitted || isNegated || isMatch || isOpen(pattern)
	}
	if isPermitted {
		return nil
	}
	return field
}

var shortSSH = regexp.MustCompile(`^[^/:]*@[^@]+$`)

// normalizeURL drops what Argo CD ignores when it compares repositories: case, .git and the way that an SSH address is written.
func normalizeURL(text string) string {
	if text = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), ".git"); shortSSH.MatchString(text) {
		text = "ssh://" + strings.Replace(text, ":", "/", 1)
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(parsed.String(), "ssh://")
}

// RefusesHome judges the namespace that an Application is itself in.
func (p Project) RefusesHome(namespace string) manifest.Path {
	matches := func(pattern string) bool {
		if len(pattern) > 2 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
			expression, err := regexp.Compile(pattern[1 : len(pattern)-1])
			return err != nil || expression.MatchString(namespace) // Argo CD knows lookarounds, and Go does not
		}
		return isOpen(pattern) || matcher(pattern, true)(namespace)
	}
	if namespace == "" || p.Home == "" || namespace == p.Home || isOpen(namespace+p.Home) || slices.ContainsFunc(textsAt(p.Object, "spec", "sourceNamespaces"), matches) {
		return nil
	}
	return manifest.Keys("spec", "sourceNamespaces")
}

// Destination is a cluster and a namespace. Server or Name is empty if it is not known.
type Destination struct {
	Server, Name, Namespace string
	// AssumesLocalName takes the local cluster for "in-cluster", unless a Secret in the repository renames it.
	AssumesLocalName bool
}

// DestinationOf reads an Application's destination.
func DestinationOf(application map[string]any) Destination {
	written := fieldsAt(application, "spec", "destination")
	to := Destination{Server: strings.TrimSuffix(textAt(written, "server"), "/"), Name: textAt(written, "name"), Namespace: textAt(written, "namespace")}
	if isOpen(to.Server + to.Name) {
		to.Server, to.Name = "", ""
	}
	return to
}

// In returns another namespace of the same cluster.
func (to Destination) In(namespace string) Destination {
	to.Namespace = namespace
	return to
}

// resolve adds the server to a name and the name to a server, as an entry may give either.
func (p Project) resolve(to Destination) Destination {
	for _, secret := range p.Secrets {
		if cluster, ok := ClusterFromSecret(secret); ok && !isOpen(cluster.Server+cluster.Name) {
			if server := strings.TrimSuffix(cluster.Server, "/"); to.Server == server || to.Name != "" && to.Name == cluster.Name {
				to.Server, to.Name = server, cluster.Name
			}
		}
	}
	if to.Server == "" && to.Name == "in-cluster" || to.Name == "" && to.Server == deploy.LocalServer && to.AssumesLocalName {
		to.Server, to.Name = deploy.LocalServer, "in-cluster"
	}
	return to
}

// match is how a pattern, which may be negated, fits a value that may not be known.
type match struct{ may, must, denies bool }

func matchOf(written, value string, isKnown bool) match {
	pattern, isNegated := strings.CutPrefix(written, "!")
	switch {
	case written == "*":
		return match{may: true, must: true}
	case !isKnown || isOpen(pattern+value):
		return match{may: written != ""}
	}
	fits := matcher(pattern, true)(value) != isNegated
	return match{fits, fits, isNegated && !fits}
}

// RefusesDestination judges where an Application or one of its resources goes.
func (p Project) RefusesDestination(to Destination) manifest.Path {
	to = p.resolve(to)
	field := manifest.Keys("spec", "destinations")
	isPermitted := slices.ContainsFunc(p.scoped("server"), func(server string) bool {
		return matchOf(strings.TrimSuffix(server, "/"), to.Server, to.Server != "").may
	})
	for i, entry := range listAt(p.Object, "spec", "destinations") {
		server, name := matchOf(textAt(entry, "server"), to.Server, to.Server != ""), matchOf(textAt(entry, "name"), to.Name, to.Name != "")
		switch namespace := matchOf(textAt(entry, "namespace"), to.Namespace, true); {
		case (server.may || name.may) && namespace.may:
			isPermitted = true
		case name.denies, server.denies && namespace.must, namespace.denies && server.must:
			return field.Index(i)
		}
	}
	if isPermitted {
		return nil
	}
	return field
}

// RefusesKind judges a resource by the lists for its scope. Only those for the cluster's kinds can limit names.
func (p Project) RefusesKind(group, kind, name string, isNamespaced bool) manifest.Path {
	fits := func(pattern, value string) bool {
		isMatch, _ := path.Match(pattern, value) // a malformed pattern matches nothing
		return isMatch
	}
	selects := func(entry any) bool {
		return fits(textAt(entry, "group"), group) && fits(textAt(entry, "kind"), kind) && (isNamespaced || fits(cmp.Or(textAt(entry, "name"), "*"), name))
	}
	allowed, denied := "clusterResourceWhitelist", "clusterResourceBlacklist"
	if isNamespaced {
		allowed, denied = "namespaceResourceWhitelist", "namespaceResourceBlacklist"
	}
	if i := slices.IndexFunc(listAt(p.Object, "spec", denied), selects); i >= 0 {
		return manifest.Keys("spec", denied).Index(i)
	}
	if list := listAt(p.Object, "spec", allowed); (list != nil || !isNamespaced) && !slices.ContainsFunc(list, selects) {
		return manifest.Keys("spec", allowed)
	}
	return nil
}
