package remote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/recipe"
)

const (
	maxManifestSize = 4 << 20
	maxTagPages     = 100
)

func (s *Store) registryChart(ctx context.Context, chart recipe.Chart) ([]byte, error) {
	name, digest, _ := strings.Cut(strings.TrimRight(chart.Repository, "/")+"/"+chart.Name, "@")
	home := fetch.RegistryURL(name)
	if _, pinned, found := strings.Cut("@"+chart.Version, "@sha256:"); found {
		digest = "sha256:" + pinned
	}
	reference := digest
	if digest == "" {
		version, err := s.registryVersion(ctx, home, chart.Version)
		if err != nil {
			return nil, err
		}
		// A tag cannot hold a plus sign, so Helm writes it as an underscore.
		reference = strings.ReplaceAll(version, "+", "_")
	}
	description, err := s.client.Get(ctx, fetch.Request{
		Name: "its manifest", URL: home + "/manifests/" + url.PathEscape(reference), MaxSize: maxManifestSize,
		FromCheckout: true, Registry: true, Accept: "application/vnd.oci.image.manifest.v1+json",
		Verify: func(data []byte) error {
			_, err := chartLayer(data)
			return errors.Join(err, verifyDigest(data, digest))
		},
	})
	if err != nil {
		return nil, err
	}
	layer, err := chartLayer(description)
	if err != nil {
		return nil, err
	}
	return s.client.Get(ctx, fetch.Request{
		Name: "its archive", URL: home + "/blobs/" + url.PathEscape(layer), FromCheckout: true, Registry: true,
		Verify: func(data []byte) error { return verifyDigest(data, layer) },
	})
}

// registryVersion lists the tags only for a range, as Helm does.
func (s *Store) registryVersion(ctx context.Context, home, wanted string) (string, error) {
	if _, err := semver.NewVersion(wanted); err == nil {
		return wanted, nil
	}
	var versions []string
	query := ""
	seen := map[string]bool{}
	// Paging goes by the last tag seen, so that each page is a URL for the cache.
	for range maxTagPages {
		page, err := s.client.Get(ctx, fetch.Request{
			Name: "its tags", URL: home + "/tags/list" + query, MaxSize: maxManifestSize,
			FromCheckout: true, Registry: true, Mutable: true,
			Verify: func(data []byte) error { _, err := readTags(data); return err },
		})
		if err != nil {
			return "", err
		}
		tags, err := readTags(page)
		if err != nil {
			return "", err
		}
		// A proxy that drops the query gives the first page again.
		if len(tags) == 0 || seen[tags[len(tags)-1]] {
			return pickVersion(versions, wanted)
		}
		for _, tag := range tags {
			seen[tag] = true
			version := strings.ReplaceAll(tag, "_", "+")
			if _, err := semver.StrictNewVersion(version); err == nil || tag == wanted {
				versions = append(versions, version)
			}
		}
		query = "?last=" + url.QueryEscape(tags[len(tags)-1])
	}
	return "", fmt.Errorf("the registry has more than %d pages of tags; name an exact version", maxTagPages)
}

func readTags(page []byte) ([]string, error) {
	var list struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}
	if err := json.Unmarshal(page, &list); err != nil || list.Name == "" && list.Tags == nil {
		return nil, errors.New("it is not a list of tags")
	}
	return list.Tags, nil
}

// chartLayer returns the digest of the chart's archive in an OCI manifest.
func chartLayer(description []byte) (string, error) {
	var image struct {
		Layers []struct {
			MediaType string `json:"mediaType"`
			Digest    string `json:"digest"`
		} `json:"layers"`
	}
	chartTypes := []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}
	if json.Unmarshal(description, &image) == nil {
		for _, layer := range image.Layers {
			if slices.Contains(chartTypes, layer.MediaType) && layer.Digest != "" {
				return layer.Digest, nil
			}
		}
	}
	return "", errors.New("it does not describe a Helm chart")
}

// verifyDigest accepts anything when there is no digest to compare with.
func verifyDigest(data []byte, digest string) error {
	if got := fmt.Sprintf("sha256:%x", sha256.Sum256(data)); digest != "" && got != digest {
		return fmt.Errorf("its digest is %s, not %.80q", got, digest)
	}
	return nil
}
