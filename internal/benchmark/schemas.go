package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/kubevet/kubevet/internal/schema"
)

// writeSchemas gives the peer ready local schemas. A catalog is made from the
// three pinned sources, so a proxy on loopback serves stand-ins for them.
func writeSchemas(dir, program string) error {
	swagger, err := swaggerFromDigest()
	if err != nil {
		return fmt.Errorf("run this from the top of kubevet's source: %w", err)
	}
	crd := func(group, kind string) []byte {
		return []byte(strings.NewReplacer("example.com", group, "Widget", kind, "widget", strings.ToLower(kind)).Replace(widgetCRD))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := swagger
		if strings.Contains(r.URL.Path, "gateway-api") {
			body = crd(schema.GatewayGroup, "Gateway")
		} else if strings.Contains(r.URL.Path, "argo-cd") {
			body = crd("argoproj.io", "Application")
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	return run(dir, fmt.Sprintf("'%s' schemas --out ../schemas --cache-dir ../peer-cache --proxy '%s/{host}'", program, server.URL))
}

func swaggerFromDigest() ([]byte, error) {
	text, err := os.ReadFile("internal/schema/kubernetes.json")
	if err != nil {
		return nil, err
	}
	var digest struct {
		Kinds []struct {
			schema.Kind
			Definition string
		}
		Definitions map[string]map[string]any
	}
	if err := json.Unmarshal(text, &digest); err != nil {
		return nil, err
	}
	for _, kind := range digest.Kinds {
		digest.Definitions[kind.Definition]["x-kubernetes-group-version-kind"] = []schema.Kind{kind.Kind}
	}
	return json.Marshal(map[string]any{"swagger": "2.0", "definitions": digest.Definitions})
}
