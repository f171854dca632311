//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/manifest"
)

func TestGatewayAPIExamples(t *testing.T) {
	root := newRenderBench(t).unpack(t, "gateway-api")
	found := errorsByFile(t, root, "--plain", "--require-schemas")
	counts := map[bool]int{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".yaml") {
			isInvalid, got := strings.Contains(name, "invalid-examples"), wordsOf(found[name])
			if counts[isInvalid]++; isInvalid != (got != "") || holdsAny(got, "no-schema", "broken-schema", "unknown-kind") {
				t.Errorf("%s: got %q", name, got)
			}
		}
		return err
	})
	t.Logf("%d valid and %d invalid examples", counts[false], counts[true])
	if err != nil || counts[false] == 0 || counts[true] == 0 {
		t.Fatalf("the examples are missing: %v", err)
	}
}

func copyShared(t *testing.T, name, dir, to string) {
	t.Helper()
	data, err := os.ReadFile(sharedPath(name))
	if err != nil {
		t.Fatal(err)
	}
	putFile(t, dir, to, string(data))
}

func TestInstancesOfTheSamples(t *testing.T) {
	const (
		mesh    = "apiVersion: awx.ansible.com/v1alpha1\nkind: AWXMeshIngress\n"
		cluster = "apiVersion: fleet.cattle.io/v1alpha1\nkind: Cluster\n"
		machine = "apiVersion: rke-machine.cattle.io/v1\nkind: Amazonec2Machine\n"
		divisor = "spec: {agentEnvVars: [{name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: %s}}}]}"
	)
	cases := []struct{ text, want string }{
		{mesh + "spec: {deployment_name: awx, ingress_type: Route}", ""},
		{mesh + "spec: {deployment_name: awx, unlisted: {kept: true}}", ""},
		{mesh + "spec: {deployment_name: awx, ingress_type: Rout}", `invalid-value spec.ingress_type: unsupported value "Rout"; did you mean "Route"?`},
		{mesh + "spec: {ingress_type: none}", "missing-field spec.deployment_name"},
		{mesh + "spec: {deployment_name: awx, affinity: {nodeAfinity: {}}}", `unknown-field spec.affinity.nodeAfinity: unknown field "nodeAfinity"; did you mean "nodeAffinity"?`},
		{cluster + "spec: {clientID: null, agentTolerations: null, paused: null}", ""},
		{cluster + "spec: {templateValues: {any: {thing: [1]}}}", ""},
		{cluster + fmt.Sprintf(divisor, "1"), ""},
		{cluster + fmt.Sprintf(divisor, "1m"), ""},
		{cluster + fmt.Sprintf(divisor, "true"), "wrong-type spec.agentEnvVars[0].valueFrom.resourceFieldRef.divisor"},
		{cluster + "spec: {agentEnvVars: [{value: one}]}", "missing-field spec.agentEnvVars[0].name"},
		{cluster + "spec: {agentTolerations: [null]}", "wrong-type spec.agentTolerations[0]"},
		{cluster + "spec: {pasued: true}", `unknown-field spec.pasued: unknown field "pasued"; did you mean "paused"?`},
		{machine + "spec: {region: null, openPort: [null, '80']}", ""},
		{machine + "spec: {rootSize: 16}", `wrong-type spec.rootSize: must be a string, not the number 16; quote it`},
		{machine + "spec: {instanceTyp: large}", `unknown-field spec.instanceTyp: unknown field "instanceTyp"; did you mean "instanceType"?`},
		{machine + "status: {addresses: [{address: a, type: Public}]}", "invalid-value status.addresses[0].type"},
	}
	dir := t.TempDir()
	copyShared(t, "samples/awxmeshingress-crd.yaml", dir, "crd.yaml")
	if err := os.CopyFS(filepath.Join(dir, "schemas"), os.DirFS(sharedPath("samples/schemas"))); err != nil {
		t.Fatal(err)
	}
	for i, one := range cases {
		putFile(t, dir, fmt.Sprintf("%d.yaml", i), "metadata: {name: one, labels: {app: one}}\n"+one.text+"\n")
	}
	found := errorsByFile(t, dir, "--require-schemas")
	for i, one := range cases {
		findings := found[fmt.Sprintf("%d.yaml", i)]
		if got := wordsOf(findings); len(findings) != min(len(one.want), 1) || !strings.HasPrefix(got, one.want) {
			t.Errorf("%s\ngot  %s\nwant %s", one.text, got, one.want)
		}
	}
}

func TestDanglingReferenceIsAnError(t *testing.T) {
	const file = "schemas/example.com/ingresspoint_v1.json"
	dir := t.TempDir()
	copyShared(t, "samples/dangling-ref.json", dir, file)
	putFile(t, dir, "point.yaml", "{apiVersion: example.com/v1, kind: IngressPoint, metadata: {name: one}}")
	got := wordsOf(errorsByFile(t, dir)["point.yaml"])
	if !strings.HasPrefix(got, "broken-schema") || !strings.Contains(got, file) || !strings.Contains(got, "#/definitions/v1PortStatus") {
		t.Errorf("got %q", got)
	}
}

func TestDefinitionsCarryWhatTheyReferTo(t *testing.T) {
	dir := t.TempDir()
	runWithProxy(t, dir, "schemas", "--out", "out", "--definitions", "--source", "https://raw.githubusercontent.com/argoproj/argo-cd/refs/tags/v3.3.2/assets/swagger.json")
	var exported map[string]any
	data, err := os.ReadFile(filepath.Join(dir, "out/definitions/v1LoadBalancerIngress.json"))
	if err != nil || json.Unmarshal(data, &exported) != nil {
		t.Fatalf("%v: %.200s", err, data)
	}
	if manifest.Get[string](exported, "properties", "ports", "items", "$ref") != "#/definitions/v1PortStatus" ||
		manifest.Get[any](exported, "definitions", "v1PortStatus", "properties", "port") == nil || exported["description"] == nil {
		t.Errorf("got %s", data)
	}
	// It compiles, and the definition that it carries is applied.
	putFile(t, dir, "point.yaml", "{apiVersion: example.com/v1, kind: Point, metadata: {name: one}, ports: [{port: http}]}")
	got := wordsOf(errorsByFile(t, dir, "--schema-location", "out/definitions/v1LoadBalancerIngress.json", "point.yaml")["point.yaml"])
	if !strings.HasPrefix(got, "wrong-type ports[0].port") {
		t.Errorf("got %q", got)
	}
}
