package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// newPrivileges lists the far-reaching rights that an object grants or takes after the change, and did not before.
func newPrivileges(s step) []string {
	had, has := privileges(s.before), privileges(s.after)
	slices.Sort(has)
	if has = slices.DeleteFunc(slices.Compact(has), func(one string) bool { return slices.Contains(had, one) }); len(has) == 0 {
		return nil
	}
	return []string{"now " + strings.Join(has, ", ")}
}

func privileges(o *deploy.Object) []string {
	if o == nil {
		return nil
	}
	if at, isWorkload := o.PodTemplate(); isWorkload {
		pod, _ := at.Follow(o.Object)
		return podPrivileges(manifest.Get[any](pod, "spec"))
	}
	if o.Group() != "rbac.authorization.k8s.io" {
		return nil
	}
	var found []string
	if role := manifest.Get[string](o.Object, "roleRef", "name"); role == "cluster-admin" || o.Kind == "ClusterRoleBinding" && (role == "admin" || role == "edit") {
		for _, subject := range manifest.Get[[]any](o.Object, "subjects") {
			found = append(found, fmt.Sprintf("gives %s to %s %s", role, manifest.Get[string](subject, "kind"), manifest.Get[string](subject, "name")))
		}
	}
	if o.Kind == "ClusterRole" {
		for _, rule := range manifest.Get[[]any](o.Object, "rules") {
			found = append(found, rulePrivileges(rule)...)
		}
	}
	return found
}

func rulePrivileges(rule any) (found []string) {
	lists := func(field string, words ...string) bool {
		return slices.ContainsFunc(manifest.Get[[]any](rule, field), func(word any) bool { return word == "*" || slices.Contains(words, manifest.Get[string](word)) })
	}
	switch {
	case manifest.Get[any](rule, "resourceNames") != nil:
		return nil
	case lists("apiGroups") && lists("resources") && lists("verbs"):
		return []string{"allows everything"}
	}
	if lists("apiGroups", "") && lists("resources", "secrets") && lists("verbs", "get", "list", "watch") {
		found = append(found, "allows reading Secrets")
	}
	if lists("apiGroups", "") && lists("resources", "pods/exec") && lists("verbs", "create") {
		found = append(found, "allows running commands in pods")
	}
	if lists("apiGroups", "rbac.authorization.k8s.io") && lists("resources", "roles", "clusterroles") && lists("verbs", "bind", "escalate") {
		found = append(found, "allows granting any right")
	}
	if lists("apiGroups", "") && lists("resources", "users", "groups", "serviceaccounts") && lists("verbs", "impersonate") {
		found = append(found, "allows impersonation")
	}
	return found
}

func podPrivileges(spec any) (found []string) {
	for _, field := range []string{"hostNetwork", "hostPID", "hostIPC"} {
		if manifest.Get[bool](spec, field) {
			found = append(found, "uses "+field)
		}
	}
	for _, volume := range manifest.Get[[]any](spec, "volumes") {
		if dir := manifest.Get[string](volume, "hostPath", "path"); dir != "" {
			found = append(found, "mounts the node's "+dir)
		}
	}
	for _, container := range slices.Concat(manifest.Get[[]any](spec, "initContainers"), manifest.Get[[]any](spec, "containers")) {
		if manifest.Get[bool](container, "securityContext", "privileged") {
			found = append(found, "runs "+manifest.Get[string](container, "name")+" privileged")
		}
		for _, capability := range manifest.Get[[]any](container, "securityContext", "capabilities", "add") {
			if name := strings.TrimPrefix(manifest.Get[string](capability), "CAP_"); name == "ALL" || name == "NET_ADMIN" || strings.HasPrefix(name, "SYS_") && name != "SYS_CHROOT" {
				found = append(found, "has the capability "+name)
			}
		}
	}
	return found
}
