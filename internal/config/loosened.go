package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// Loosened says in what ways head could let through what base would report.
// The phrases hold text from the config file.
func Loosened(base, head Settings) []string {
	var changes []string
	say := func(applies bool, format string, arguments ...any) {
		if applies {
			changes = append(changes, fmt.Sprintf(format, arguments...))
		}
	}
	// beyond reports the items of a list that another lacks.
	beyond := func(phrase string, items, others []string) {
		for _, item := range items {
			say(!slices.Contains(others, item), "%s %s", phrase, withoutCredentials(item))
		}
	}
	// narrowed is for lists where no items at all means everything.
	narrowed := func(name string, before, after []string) {
		if len(after) > 0 {
			say(len(before) == 0, "%s now limits the run to %s", name, strings.Join(after, ", "))
			beyond(name+" drops", before, after)
		}
	}

	strictness := []finding.Threshold{finding.FailNever, finding.FailOnError, finding.FailOnWarning}
	say(slices.Index(strictness, head.FailOn) < slices.Index(strictness, base.FailOn), "fail-on goes from %s to %s", base.FailOn, head.FailOn)
	say(head.Plain && !base.Plain, "plain is turned on, so nothing is rendered")
	say(head.Offline && !base.Offline, "offline is turned on, so what needs a download is not checked")
	say(base.Diff && !head.Diff, "diff is turned off, so what the change does is not shown")
	say(base.RequireSchemas && !head.RequireSchemas, "require-schemas is turned off")
	say(head.RenderTimeout > base.RenderTimeout, "render-timeout goes from %v to %v", base.RenderTimeout, head.RenderTimeout)
	narrowed("target", base.Targets, head.Targets)
	narrowed("include", base.Include, head.Include)
	beyond("exclude adds", head.Exclude, base.Exclude)
	beyond("skip adds", head.Skip, base.Skip)
	beyond("reject drops", base.Reject, head.Reject)
	beyond("ignore adds", describe(head.Ignores), describe(base.Ignores))
	beyond("repo-url drops", base.RepoURLs, head.RepoURLs)
	beyond("sha256 drops", base.Pins, head.Pins)
	for _, cluster := range base.Clusters {
		isKept := slices.ContainsFunc(head.Clusters, func(c Cluster) bool {
			c.KubernetesVersion = cluster.KubernetesVersion
			return reflect.DeepEqual(c, cluster)
		})
		say(!isKept, "clusters drops or changes %s", cluster.Name)
	}
	for _, cluster := range head.Clusters {
		var earlier Cluster
		if i := slices.IndexFunc(base.Clusters, func(c Cluster) bool { return c.Name == cluster.Name && c.Server == cluster.Server }); i >= 0 {
			earlier = base.Clusters[i]
		}
		was, now := cmp.Or(earlier.KubernetesVersion, base.KubernetesVersion), cmp.Or(cluster.KubernetesVersion, head.KubernetesVersion)
		say(earlier.KubernetesVersion != cluster.KubernetesVersion && was != now, "kubernetes-version of %s goes from %s to %s", cluster.Name, was, now)
	}

	// Any change in where schemas come from can change a verdict either way.
	before := base.table()
	for i, row := range head.table() {
		was, now := before[i].field.get(), row.field.get()
		switch row.name {
		case "proxy", "source", "schema-location":
			beyond(row.name+" adds", now, was)
			beyond(row.name+" drops", was, now)
		case "kubernetes-version", "argocd-version", "gateway-api-version", "flux-version":
			say(was[0] != now[0], "%s goes from %s to %s", row.name, was[0], now[0])
		}
	}
	return changes
}

// describe leaves out reasons, since rewording one hides nothing more.
func describe(ignores []Ignore) []string {
	var phrases []string
	for _, ignore := range ignores {
		phrase := "every rule"
		if ignore.Rule != "" {
			phrase = string(ignore.Rule)
		}
		if ignore.Resource != "" {
			phrase += " for " + ignore.Resource
		}
		if ignore.Path != "" {
			phrase += " in " + ignore.Path
		}
		phrases = append(phrases, phrase)
	}
	return phrases
}
