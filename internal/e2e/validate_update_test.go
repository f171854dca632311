//go:build e2e

package e2e

import (
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

// namedChange overlays YAML on the fixture Kind/name. refusedAt is where the finding belongs, or "" for a legal change.
type namedChange struct{ fixture, overlay, refusedAt string }

func namedChanges() []namedChange {
	const claim = "spec: {volumeClaimTemplates: [{metadata: {name: data, labels: {app: store}}, spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 20Gi}}}}]}"
	return []namedChange{
		{"Deployment/shop", "spec: {selector: {matchLabels: {tier: front}}}", "spec.selector.matchLabels.tier"},
		{"Deployment/shop", "spec: {replicas: 5, template: {metadata: {labels: {tier: back}}}}", ""},
		{"DaemonSet/agent", "spec: {selector: {matchLabels: {app: other}}, template: {metadata: {labels: {app: other}}}}", "spec.selector.matchLabels.app"},
		{"StatefulSet/store", claim, "spec.volumeClaimTemplates[0].spec.resources.requests.storage"},
		{"StatefulSet/store", "spec: {replicas: 1, serviceName: other}", "spec.serviceName"},
		{"StatefulSet/store", "spec: {replicas: 1, minReadySeconds: 4}", ""},
		{"Service/store", "spec: {clusterIP: 10.96.0.77}", "spec.clusterIP"},
		{"Service/shop", "spec: {clusterIP: None}", "spec.clusterIP"},
		{"Service/shop", "spec: {type: NodePort}", ""},
		{"Service/edge", "spec: {loadBalancerClass: example.com/other}", "spec.loadBalancerClass"},
		{"Service/edge", "spec: {selector: {app: other}}", ""},
		{"PersistentVolumeClaim/disk", "spec: {storageClassName: slow}", "spec.storageClassName"},
		{"PersistentVolumeClaim/disk", "spec: {resources: {requests: {storage: 4Gi}}}", "spec.resources.requests.storage"},
		{"PersistentVolumeClaim/disk", "spec: {resources: {requests: {storage: 16Gi}}}", ""},
		{"PersistentVolumeClaim/disk", "spec: {dataSource: null}", ""},
		{"ConfigMap/shop", "data: {mode: slow}", "data.mode"},
		{"ConfigMap/shop", "immutable: false", "immutable"},
		{"ConfigMap/shop", "metadata: {labels: {app: shop}}", ""},
		{"Secret/sealed", "stringData: {word: other}", "stringData.word"},
		{"Secret/sealed", "stringData: null", ""},
		{"Secret/shop", "type: Opaque", "type"},
		{"Secret/shop", "stringData: {password: other}", ""},
		{"RoleBinding/reader", "roleRef: {name: writer}", "roleRef.name"},
		{"RoleBinding/reader", "subjects: [{kind: ServiceAccount, name: other}]", ""},
		{"Job/import", "spec: {template: {spec: {containers: [{name: import, image: example.com/import:2}]}}}", "spec.template.spec.containers[0].image"},
		{"Job/import", "spec: {parallelism: 1}", ""},
		{"CronJob/report", "spec: {jobTemplate: {spec: {backoffLimit: 5}}}", ""},
		{"StorageClass/fast", "parameters: {type: hdd}", "parameters.type"},
		{"StorageClass/fast", "mountOptions: [noatime]", ""},
		{"Widget/full", "spec: {region: south}", "spec.region"},
		{"Widget/full", "spec: {ports: [{port: 80, protocol: UDP}, {port: 80, weight: 4}]}", "spec.ports[1].weight"},
		{"Widget/full", "spec: {ports: [{port: 80, protocol: UDP}, {port: 80, weight: 6}]}", ""},
		{"Widget/least", "spec: {region: south}", ""},
	}
}

func overlay(object, with map[string]any) map[string]any {
	for key, value := range with {
		if inner, isMap := value.(map[string]any); isMap && manifest.Get[map[string]any](object, key) != nil {
			value = overlay(manifest.Get[map[string]any](object, key), inner)
		}
		object[key] = value
	}
	return object
}

func objectOf(t *testing.T, text string) map[string]any {
	t.Helper()
	document := manifest.Parse([]byte(text))[0]
	if document.Broken != nil {
		t.Fatalf("%s: %v", text, document.Broken)
	}
	return manifest.Get[map[string]any](document.Value)
}

func commitAll(t *testing.T, dir string) {
	t.Helper()
	for _, arguments := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm base"} {
		command := exec.Command("git", strings.Fields(arguments)...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", arguments, err, output)
		}
	}
}

// apply is a server-side apply which, like a sync, keeps what the server assigned.
func (s *apiServer) apply(t *testing.T, r *manifest.Resource, suffix string) (refusal string) {
	t.Helper()
	path := s.collection(t, r) + "/" + url.PathEscape(r.Name) + suffix + "fieldManager=test&force=true"
	return refusalIn(s.call(t, http.MethodPatch, path, "application/apply-patch+yaml", withoutNulls(runtime.DeepCopyJSON(r.Object))))
}

// withoutNulls drops the fields that are null, as a client-side apply does.
func withoutNulls[T any](value T) T {
	fields := manifest.Get[map[string]any](value)
	for key, child := range fields {
		if withoutNulls(child) == nil {
			delete(fields, key)
		}
	}
	for _, item := range manifest.Get[[]any](value) {
		withoutNulls(item)
	}
	return value
}

// storeFixtures returns those that the server keeps, once they are as a running cluster would hold them.
func (s *apiServer) storeFixtures(t *testing.T) []*manifest.Resource {
	t.Helper()
	sealed := objectOf(t, "{apiVersion: v1, kind: Secret, metadata: {name: sealed}, immutable: true, stringData: {word: example}}")
	fixtures := slices.Concat(s.builtInFixtures(t), validatetest.Load(t, validateFixtures+"custom/widgets.yaml"), []*manifest.Resource{manifest.NewResource(sealed)})
	fixtures = slices.DeleteFunc(fixtures, schemaAlone)
	for _, fixture := range fixtures {
		refusal := s.apply(t, fixture, "?")
		if refusal == "" && fixture.Kind == "PersistentVolumeClaim" {
			bound := objectOf(t, "status: {phase: Bound, capacity: {storage: 8Gi}}")
			refusal = refusalIn(s.call(t, http.MethodPatch, s.collection(t, fixture)+"/"+fixture.Name+"/status", "application/merge-patch+json", bound))
		}
		if refusal != "" {
			t.Fatalf("storing %s %s: %s", fixture.Kind, fixture.Name, refusal)
		}
	}
	return fixtures
}

func TestValidateAgreesWithUpdates(t *testing.T) {
	server := startAPIServer(t)
	crds := validatetest.Load(t, validateFixtures+"custom/crd.yaml")
	server.mustCreate(t, crds...)
	fixtures, named := server.storeFixtures(t), namedChanges()
	var mutants []validatetest.Mutant
	for _, change := range named {
		from := fixtures[slices.IndexFunc(fixtures, func(r *manifest.Resource) bool { return r.Kind+"/"+r.Name == change.fixture })]
		changed := overlay(runtime.DeepCopyJSON(from.Object), objectOf(t, change.overlay))
		mutants = append(mutants, validatetest.Mutant{Resource: manifest.NewResource(changed), From: from, What: change.overlay})
	}
	mutants = append(mutants, slices.DeleteFunc(makeMutants(t, 15, fixtures, crds), func(mutant validatetest.Mutant) bool {
		// Another name is another object, and a patch reads some of the metadata as a precondition.
		return mutant.Name != mutant.From.Name || mutant.Namespace != mutant.From.Namespace ||
			holdsAny(mutant.What, "added uid", "added resourceVersion", "added managedFields", "added deletion", "added metadata")
	})...)
	dir := t.TempDir()
	var bases []*manifest.Resource
	for _, mutant := range mutants {
		bases = append(bases, mutant.From)
	}
	writeObjects(t, filepath.Join(dir, "crds"), crds)
	writeObjects(t, filepath.Join(dir, "cases"), bases)
	commitAll(t, dir)
	writeObjects(t, filepath.Join(dir, "cases"), resourcesIn(mutants))
	found := errorsByFile(t, dir, "--plain", "--since", "HEAD")

	compared, leftOut, refused := 0, 0, 0
	for i, mutant := range mutants {
		ours := found[caseFile(i)]
		if i < len(named) {
			var paths []string
			for _, one := range ours {
				paths = append(paths, strings.TrimPrefix(string(one.Rule)+" "+one.Path, string(finding.ImmutableField)+" "))
			}
			if got := strings.Join(paths, ", "); got != named[i].refusedAt {
				t.Errorf("%s: refused at %q, want %q", mutant, got, named[i].refusedAt)
			}
		}
		if slices.ContainsFunc(ours, func(one finding.Finding) bool { return one.Rule != finding.ImmutableField }) {
			continue // it could not even be created
		}
		refusal := server.apply(t, mutant.Resource, "?dryRun=All&")
		// Only a server-side apply refuses a repeated item, makes null of an emptied map, or drops the server's annotations with ours.
		isOfApply := holdsAny(refusal, "failed to create typed patch object", `must be of type object: "null"`, "AppArmor annotations")
		if i >= len(named) && (isOfApply || dependsOnCluster(refusal) || strings.Contains(mutant.APIVersion, "resource.k8s.io") && holdsAny(mutant.What, "taints", "tolerations")) {
			leftOut++
			continue
		}
		switch compared++; {
		case refusal == "" && len(ours) > 0:
			t.Errorf("false alarm: %s\n\t%s: %.300s", mutant, ours[0].Path, ours[0].Message)
		case refusal != "" && len(ours) == 0:
			t.Errorf("missed: %s\n\t%.400s", mutant, refusal)
		case refusal != "":
			refused++
		}
	}
	t.Logf("compared %d changes, of which both refused %d, and left out %d", compared, refused, leftOut)
	if leftOut*100 > compared*6 {
		t.Error("too many were left out as depending on the cluster or on server-side apply")
	}
	if refused < 2*len(named) || refused > compared/2 {
		t.Error("the changes are one-sided")
	}
}
