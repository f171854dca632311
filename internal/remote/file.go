package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/manifest"
)

func (s *Store) plainFile(ctx context.Context, ref Ref) ([]byte, error) {
	name, _, _ := strings.Cut(ref.URL, "?")
	return s.client.Get(ctx, fetch.Request{
		URL:          ref.URL,
		FromCheckout: true,
		MaxAge:       fileAge(ref.URL),
		Verify: func(data []byte) error {
			if ref.IsFile {
				return verifyFile(name, data)
			}
			return verifyResources(data)
		},
	})
}

func verifyResources(data []byte) error {
	documents := manifest.Parse(data)
	if err := verifyDocuments(documents); err != nil {
		return err
	}
	for _, document := range documents {
		if manifest.Get[string](document.Value, "kind") != "" && manifest.Get[string](document.Value, "apiVersion") != "" {
			return nil
		}
	}
	return errors.New("it holds no Kubernetes resource")
}

// verifyFile can only tell what a file must not be, as a generator takes any content.
func verifyFile(name string, data []byte) error {
	switch {
	case len(data) == 0 || fetch.IsWebPage(data) && !strings.HasSuffix(name, ".html"):
		return errors.New("it is not the file")
	case isErrorMessage(data):
		return errors.New("it is an error message in JSON")
	case isManifestName(name):
		return verifyDocuments(manifest.Parse(data))
	}
	return nil
}

func verifyDocuments(documents []manifest.Document) error {
	for _, document := range documents {
		if document.Broken != nil {
			return fmt.Errorf("line %d: %s", document.Broken.Line, document.Broken.Message)
		}
		if _, isText := document.Value.(string); isText {
			return errors.New("it is plain text, not YAML or JSON")
		}
	}
	return nil
}

// isErrorMessage knows the JSON that proxies and gateways answer with.
func isErrorMessage(data []byte) bool {
	var object map[string]json.RawMessage
	if len(data) > 4<<10 || json.Unmarshal(data, &object) != nil {
		return false
	}
	usual := strings.Fields("error errors error_description message detail details code status statusCode success title type path timestamp documentation_url")
	for key := range object {
		if !slices.Contains(usual, key) {
			return false
		}
	}
	return len(object) > 0
}
