//go:build e2e

package e2e

import (
	"fmt"
	"strings"
)

// faultyField is the mistake that both programs have to find.
const faultyField = "replicaz"

const speedDeployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: {app: NAME, team: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      containers:
        - name: app
          image: registry.example.com/NAME:1.0
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - configMapRef: {name: NAME}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          readinessProbe:
            httpGet: {path: /ready, port: http}
`

const speedService = `apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector: {app: NAME}
  ports:
    - {port: 80, targetPort: http}
`

const speedConfigMap = `apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  LOG_LEVEL: info
  REGION: north
`

const speedRole = `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: NAME
rules:
  - apiGroups: [""]
    resources: [configmaps, pods]
    verbs: [get, list, watch]
`

const speedWidget = `apiVersion: example.com/v1
kind: Widget
metadata:
  name: NAME
spec: {least: 1, most: 3}
`

const speedWidgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [least, most]
              properties: {least: {type: integer}, most: {type: integer}}
              x-kubernetes-validations: [{rule: self.least <= self.most}]
`

// speedResource returns the nth of a series in which no two are alike and one in fifty is faulty.
func speedResource(n int) string {
	text := strings.ReplaceAll([]string{speedDeployment, speedService, speedConfigMap, speedRole, speedWidget}[n%5], "NAME", fmt.Sprint("app-", n))
	if n%50 == 0 {
		return strings.Replace(text, "replicas", faultyField, 1)
	}
	return text
}

func plainFiles(count int) map[string]string {
	files := map[string]string{}
	for n := range count {
		files[fmt.Sprintf("files/%d/%d.yaml", n/100, n)] = speedResource(n)
	}
	return files
}

func oneStream() map[string]string {
	var stream strings.Builder
	for n := range 50000 {
		stream.WriteString("---\n" + speedResource(n))
	}
	return map[string]string{"stream.txt": stream.String()}
}

// manyOverlays makes 60 bases of 20 resources, each with five overlays.
func manyOverlays() map[string]string {
	files := map[string]string{}
	for app := range 60 {
		base := fmt.Sprintf("apps/%d/base/", app)
		files[base+"kustomization.yaml"] = "resources:\n"
		for n := app * 20; n < app*20+20; n++ {
			files[fmt.Sprint(base, n, ".yaml")] = speedResource(n)
			files[base+"kustomization.yaml"] += fmt.Sprintf("  - %d.yaml\n", n)
		}
		for _, cluster := range []string{"dev", "staging", "north", "south", "west"} {
			overlay := fmt.Sprintf("apps/%d/overlays/%s/", app, cluster)
			files[overlay+"kustomization.yaml"] = fmt.Sprintf("namespace: app-%d\nresources: [../../base]\npatches: [{path: patch.yaml}]\n", app)
			files[overlay+"patch.yaml"] = fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: app-%d\nspec:\n  minReadySeconds: %d\n", app*20+5, len(cluster))
		}
	}
	return files
}
