package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

const (
	ingressGroup   = "networking.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
	apiGroup       = "apiregistration.k8s.io"
	// defaultServicePort is where the API server calls a webhook or an extension that names no port.
	defaultServicePort = "443"
)

// located is a value of a resource, with the way to it.
type located struct {
	value any
	path  manifest.Path
}

func top(o *deploy.Object) located { return located{value: o.Object} }

func (l located) at(keys ...string) located {
	if value := manifest.Get[any](l.value, keys...); value != nil {
		return located{value, l.path.Key(keys...)}
	}
	return located{}
}

func (l located) items(keys ...string) (items []located) {
	list := l.at(keys...)
	for i, item := range manifest.Get[[]any](list.value) {
		items = append(items, located{item, list.path.Index(i)})
	}
	return items
}

// text gives a string or a whole number, and "" for anything else.
func (l located) text() string {
	if number, isNumber := l.value.(int64); isNumber {
		return fmt.Sprint(number)
	}
	return manifest.Get[string](l.value)
}

// podSpec is empty for an object that runs no pods.
func podSpec(o *deploy.Object) located {
	path, isWorkload := o.PodTemplate()
	if template, steps := path.Follow(o.Object); isWorkload && steps == len(path) {
		return located{template, path}.at("spec")
	}
	return located{}
}

func containers(pod located) []located {
	return append(pod.items("containers"), pod.items("initContainers")...)
}

// use is a reference to a ConfigMap, Secret, claim or Service that the user cannot do without.
type use struct {
	cluster.Query
	at manifest.Path
	// parts are the keys or ports that it needs.
	parts []located
}

// useList gathers an object's uses. Kubernetes' own visitors give names only: no field, key or optional flag.
type useList struct {
	namespace string
	all       []use
}

func usesOf(o *deploy.Object) []use {
	l, spec := useList{namespace: o.Destination()}, top(o).at("spec")
	switch group := o.Group(); {
	case o.Is(ingressGroup, "Ingress"):
		l.addIngress(spec)
	case group == schema.GatewayGroup:
		l.addGatewayAPI(spec)
	case group == admissionGroup:
		for _, webhook := range top(o).items("webhooks") {
			l.addCallback(webhook.at("clientConfig", "service"))
		}
	case group == apiGroup:
		l.addCallback(spec.at("service"))
	case o.Is("apps", "StatefulSet"):
		l.add("Service", spec, "serviceName")
		l.addPod(podSpec(o), spec.items("volumeClaimTemplates"))
	default:
		l.addPod(podSpec(o), nil)
	}
	return l.all
}

func (l *useList) add(kind string, reference located, nameKey string, parts ...located) {
	name := reference.at(nameKey)
	namespace := cmp.Or(manifest.Get[string](reference.value, "namespace"), l.namespace)
	if name.text() != "" && !isFilledLater(name.text()) && !manifest.Get[bool](reference.value, "optional") {
		l.all = append(l.all, use{cluster.Query{Kind: kind, Namespace: namespace, Name: name.text()}, name.path, parts})
	}
}

func (l *useList) addPod(pod located, claimTemplates []located) {
	subPaths, isReplaced := map[string][]located{}, map[string]bool{}
	for _, container := range containers(pod) {
		for _, variable := range container.items("env") {
			for _, source := range [][2]string{{"ConfigMap", "configMapKeyRef"}, {"Secret", "secretKeyRef"}} {
				reference := variable.at("valueFrom", source[1])
				l.add(source[0], reference, "name", reference.at("key"))
			}
		}
		for _, source := range container.items("envFrom") {
			l.add("ConfigMap", source.at("configMapRef"), "name")
			l.add("Secret", source.at("secretRef"), "name")
		}
		for _, mount := range container.items("volumeMounts") {
			if volume, subPath := mount.at("name").text(), mount.at("subPath"); subPath.text() != "." && !strings.Contains(subPath.text(), "/") {
				subPaths[volume] = append(subPaths[volume], subPath)
			}
		}
	}
	for _, template := range claimTemplates {
		isReplaced[template.at("metadata", "name").text()] = true
	}
	for _, volume := range pod.items("volumes") {
		name := volume.at("name").text()
		if isReplaced[name] {
			continue
		}
		l.addFiles("ConfigMap", volume.at("configMap"), "name", subPaths[name])
		l.addFiles("Secret", volume.at("secret"), "secretName", subPaths[name])
		for _, source := range volume.items("projected", "sources") {
			l.addFiles("ConfigMap", source.at("configMap"), "name", nil)
			l.addFiles("Secret", source.at("secret"), "name", nil)
		}
		l.add("PersistentVolumeClaim", volume.at("persistentVolumeClaim"), "claimName")
		l.add("Secret", volume.at("csi", "nodePublishSecretRef"), "name")
	}
	for _, secret := range pod.items("imagePullSecrets") {
		l.add("Secret", secret, "name")
	}
}

// addFiles adds a volume's source. Without items each key is a file, so a mount's subPath names a key.
func (l *useList) addFiles(kind string, source located, nameKey string, subPaths []located) {
	var keys []located
	for _, item := range source.items("items") {
		keys = append(keys, item.at("key"))
	}
	if keys == nil {
		keys = subPaths
	}
	l.add(kind, source, nameKey, keys...)
}

func (l *useList) addIngress(spec located) {
	services := []located{spec.at("defaultBackend", "service")}
	for _, rule := range spec.items("rules") {
		for _, path := range rule.items("http", "paths") {
			services = append(services, path.at("backend", "service"))
		}
	}
	for _, service := range services {
		// With this port, the AWS load balancer controller takes the name for that of an annotation.
		if service.at("port", "name").text() != "use-annotation" {
			l.add("Service", service, "name", service.at("port", "name"), service.at("port", "number"))
		}
	}
	for _, tls := range spec.items("tls") {
		l.add("Secret", tls, "secretName")
	}
}

func (l *useList) addGatewayAPI(spec located) {
	add := func(kind string, references []located) {
		for _, reference := range references {
			if reference.at("group").text() == "" && cmp.Or(reference.at("kind").text(), kind) == kind {
				l.add(kind, reference, "name", reference.at("port"))
			}
		}
	}
	for _, rule := range spec.items("rules") {
		add("Service", rule.items("backendRefs"))
	}
	for _, listener := range spec.items("listeners") {
		add("Secret", listener.items("tls", "certificateRefs"))
	}
}

func (l *useList) addCallback(service located) {
	port := service.at("port")
	if port.value == nil {
		port = located{defaultServicePort, service.path}
	}
	l.add("Service", service, "name", port)
}
