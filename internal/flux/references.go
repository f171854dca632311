package flux

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// Reference names an object of the same cluster.
type Reference struct {
	Group, Kind, Namespace, Name string
}

// Names returns the names by which others refer to a resource. An ArtifactGenerator goes by those of its artifacts.
func Names(r *manifest.Resource) (names []string) {
	if r.Group() != generatorGroup {
		return []string{r.Name}
	}
	for _, artifact := range manifest.Get[[]any](r.Object, "spec", "artifacts") {
		names = append(names, manifest.Get[string](artifact, "name"))
	}
	return names
}

// sourceReference reads a sourceRef or the like, which stands in an object of the given namespace.
func sourceReference(fields any, namespace string) Reference {
	return Reference{sourceGroup, manifest.Get[string](fields, "kind"), cmp.Or(manifest.Get[string](fields, "namespace"), namespace), manifest.Get[string](fields, "name")}
}

// Need is a reference without which a Kustomization or a HelmRelease is never applied.
type Need struct {
	Reference
	// Path is the field that holds the name.
	Path manifest.Path
}

// Dependencies returns the entries of dependsOn.
func Dependencies(o *deploy.Object) (needs []Need) {
	for i, entry := range manifest.Get[[]any](o.Object, "spec", "dependsOn") {
		ref := sourceReference(entry, o.Destination())
		ref.Group, ref.Kind = o.Group(), o.Kind
		needs = append(needs, Need{ref, specField("dependsOn").Index(i).Key("name")})
	}
	return needs
}

// Sources returns an object's source, and the ConfigMaps and Secrets that are not optional.
func Sources(o *deploy.Object) (needs []Need) {
	for _, at := range []manifest.Path{specField("sourceRef"), specField("chartRef"), specField("chart", "spec", "sourceRef")} {
		if fields, steps := at.Follow(o.Object); steps == len(at) {
			needs = append(needs, Need{sourceReference(fields, o.Destination()), at.Key("name")})
		}
	}
	for _, at := range []manifest.Path{specField("postBuild", "substituteFrom"), specField("valuesFrom")} {
		list, steps := at.Follow(o.Object)
		for i, entry := range manifest.Get[[]any](list) {
			if steps == len(at) && !manifest.Get[bool](entry, "optional") {
				needs = append(needs, Need{dataReference(entry, o), at.Index(i).Key("name")})
			}
		}
	}
	return needs
}

func dataReference(entry any, user *deploy.Object) Reference {
	return Reference{Kind: manifest.Get[string](entry, "kind"), Namespace: user.Destination(), Name: manifest.Get[string](entry, "name")}
}

// find returns the object that a reference leads to. Of those that may be in the cluster it takes the
// nearest, and none if several are as near and differ. isCertain says that the object is sure to be there.
func (p *planner) find(ref Reference) (found *deploy.Object, isCertain bool) {
	const own, sameCluster, sameRoot = 1 << 20, 1 << 19, 1 << 18
	root := cmp.Or(p.cluster.Bootstrap, p.object.Deployment.RootFolder())
	best, isAmbiguous := -1, false
	for _, o := range p.Find(ref) {
		d := o.Deployment
		if d.IsFragment || !d.Cluster.MayBe(p.cluster) {
			continue
		}
		nearness := sharedFolders(root, d.RootFolder())
		switch {
		case d == p.object.Deployment:
			nearness = own
		case d.Cluster.Is(p.cluster):
			nearness = sameCluster
		case !d.Cluster.IsKnown() && repo.Under(d.RootFolder(), root):
			nearness = sameRoot
		}
		if nearness > best {
			found, best, isAmbiguous = o, nearness, false
		} else if nearness == best {
			isAmbiguous = isAmbiguous || slices.ContainsFunc([]string{"spec", "data", "stringData"}, func(key string) bool { return !reflect.DeepEqual(o.Object[key], found.Object[key]) })
		}
	}
	if isAmbiguous {
		return nil, false
	}
	return found, best >= sameRoot
}

func sharedFolders(a, b string) (count int) {
	for first, second := strings.Split(a, "/"), strings.Split(b, "/"); count < min(len(first), len(second)) && first[count] == second[count]; {
		count++
	}
	return count
}

// data is what a ConfigMap or a Secret holds.
type data struct {
	recipe.Source
	values map[string]string
	// encrypted lists the keys whose values are not known.
	encrypted []string
}

// readData reads the object that an entry of substituteFrom or valuesFrom names.
func (p *planner) readData(entry any) data {
	ref := dataReference(entry, p.object)
	read := data{Kind: ref.Kind, Name: ref.Name, IsUnknown: true, values: map[string]string{}}
	if ref.Kind != "ConfigMap" && ref.Kind != "Secret" {
		return read
	}
	o, isCertain := p.find(ref)
	if !isCertain {
		return read
	}
	p.used, read.IsUnknown = append(p.used, o), false
	for _, field := range []string{"data", "stringData"} {
		for key, value := range manifest.Get[map[string]any](o.Object, field) {
			text, isKnown := fmt.Sprint(cmp.Or[any](value, "")), true
			if ref.Kind == "Secret" && field == "data" {
				decoded, err := base64.StdEncoding.DecodeString(text)
				text, isKnown = string(decoded), err == nil
			}
			if isKnown && !strings.Contains(text, "ENC[") {
				read.values[key] = text
			} else {
				read.encrypted = append(read.encrypted, key)
			}
		}
	}
	slices.Sort(read.encrypted)
	return read
}

// holdsVariables reports whether a part of the object, or of the data that it uses, has a ${NAME} that will yet be filled in.
func (p *planner) holdsVariables(part any) bool {
	holds := func(o *deploy.Object, part any) bool {
		policy := o.Deployment.Policy
		return (!policy.IsLiteral || policy.HasUnknownVariables) && strings.Contains(fmt.Sprint(part), "${")
	}
	return holds(p.object, part) || slices.ContainsFunc(p.used, func(o *deploy.Object) bool { return holds(o, []any{o.Object["data"], o.Object["stringData"]}) })
}
