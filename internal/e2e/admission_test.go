//go:build e2e

package e2e

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/kubevet/kubevet/internal/manifest"
)

// TestAdmissionAgreesWithTheServer gives each case to kubevet in one file with what the cluster has installed.
func TestAdmissionAgreesWithTheServer(t *testing.T) {
	t.Setenv("ALL_ADMISSION", "1")
	server, dir := startAPIServer(t), t.TempDir()
	const policies = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy"
	var installed string
	for _, text := range []string{
		`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold, pod-security.kubernetes.io/enforce: baseline}}}`,
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: allowed, namespace: shop}, data: {prefix: good/}}`,
		`{apiVersion: v1, kind: LimitRange, metadata: {name: sizes, namespace: shop}, spec: {limits: [
		  {type: Container, max: {cpu: "2"}, default: {cpu: 500m}}, {type: PersistentVolumeClaim, max: {storage: 5Gi}}]}}`,
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: shop}, spec: {hard: {requests.cpu: "1", requests.memory: 1Gi, services.nodeports: "1"}}}`,
		policies + `, metadata: {name: pods}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap},
		  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}, validations: [
		  {expression: "object.spec.containers.all(c, c.image.startsWith(params.data.prefix) && c.imagePullPolicy != 'Always' && 'cpu' in c.resources.limits)"},
		  {expression: "object.spec.volumes.all(v, has(v.projected)) && size(object.spec.tolerations) == 2 && namespaceObject.metadata.labels.tier == 'gold'"}]}}`,
		policies + `Binding, metadata: {name: pods}, spec: {policyName: pods, validationActions: [Deny],
		  paramRef: {name: allowed, parameterNotFoundAction: Deny}, matchResources: {namespaceSelector: {matchLabels: {tier: gold}}}}}`,
	} {
		server.mustCreate(t, manifest.NewResource(objectOf(t, text)))
		installed += text + "\n---\n"
	}
	// No controller runs here to fill in the quota's status.
	if refusal := refusalIn(server.call(t, http.MethodPatch, "/api/v1/namespaces/shop/resourcequotas/budget/status", "application/merge-patch+json", objectOf(t,
		`{status: {hard: {requests.cpu: "1", requests.memory: 1Gi, services.nodeports: "1"}, used: {requests.cpu: "0", requests.memory: "0", services.nodeports: "0"}}}`))); refusal != "" {
		t.Fatal(refusal)
	}
	object := func(kind, spec string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: case, namespace: shop}, spec: {" + spec + "}}"
	}
	pod := func(image, resources, more string) string {
		return object("Pod", "containers: [{name: main, image: '"+image+"', resources: {"+resources+"}}], "+more)
	}
	const small = "requests: {memory: 1Mi}"
	cases := []struct{ rule, text string }{
		{"admission-policy", pod("bad/web:1", small, "")},
		{"admission-policy", pod("good/web", small, "")},
		{"admission-policy", pod("good/web:1", small, "automountServiceAccountToken: false")},
		{"pod-security", pod("good/web:1", small, "hostPID: true")},
		{"limit-range", pod("good/web:1", "requests: {memory: 1Mi, cpu: 600m}", "")},
		{"limit-range", pod("good/web:1", "requests: {memory: 1Mi, cpu: 1m}, limits: {cpu: 3}", "")},
		{"limit-range", object("PersistentVolumeClaim", "accessModes: [ReadWriteOnce], resources: {requests: {storage: 6Gi}}")},
		{"quota", pod("good/web:1", "", "")},
		{"quota", pod("good/web:1", "limits: {memory: 1Mi, cpu: 1500m}", "")},
		{"quota", pod("good/web:1", small, "initContainers: [{name: setup, image: setup}]")},
		{"quota", object("Service", "type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81}]")},
		{"", pod("good/web:1", small, "")},
		{"", pod("good/web:1", "limits: {memory: 1Gi, cpu: 1}", "")},
		{"", object("Service", "type: NodePort, ports: [{port: 80}]")},
	}
	refusalOf := func(text string) string { return server.create(t, manifest.NewResource(objectOf(t, text)), true) }
	// The server takes a moment to load a policy.
	for tries := 0; tries < 100 && (refusalOf(cases[0].text) == "" || refusalOf(pod("good/web:1", small, "")) != ""); tries++ {
		time.Sleep(100 * time.Millisecond)
	}
	for i, one := range cases {
		putFile(t, dir, strconv.Itoa(i)+".yaml", installed+one.text+"\n")
	}
	ours := errorsByFile(t, dir)
	for i, one := range cases {
		refusal, found, rule := refusalOf(one.text), ours[strconv.Itoa(i)+".yaml"], ""
		if len(found) > 0 {
			rule = string(found[0].Rule)
		}
		if len(found) > 1 || rule != one.rule || (refusal == "") != (rule == "") {
			t.Errorf("%s\nwant %q\nthe server: %s\nkubevet: %s", one.text, one.rule, refusal, wordsOf(found))
		}
	}
}
