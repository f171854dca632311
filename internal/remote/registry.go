package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/recipe"
)

const maxManifestSize = 4 << 20

// registryChart gets the manifest and the archive as plain URLs, so that each can be cached and pinned.
func (s *Store) registryChart(ctx context.Context, chart recipe.Chart) ([]byte, error) {
	// Redact drops any user, whose @ would be taken for a digest's.
	name, pin, _ := strings.Cut(strings.TrimRight(fetch.Redact(chart.Repository), "/")+"/"+chart.Name, "@")
	if _, hash, found := strings.Cut("@"+chart.Version, "@sha256:"); found {
		pin = "sha256:" + hash
	}
	repository, err := oras.NewRepository(strings.TrimPrefix(name, "oci://"))
	if err != nil {
		return nil, err
	}
	home, version := fetch.RegistryURL(name), cmp.Or(pin, chart.Version)
	// Like Helm, list the tags only for a range.
	if _, err := semver.NewVersion(version); err != nil && pin == "" {
		version, err = s.pickTag(ctx, repository, home, chart.Version, false)
		if errors.Is(err, fetch.ErrNotFound) {
			// The range may be for a release that is newer than the cached list.
			version, err = s.pickTag(ctx, repository, home, chart.Version, true)
		}
		if err != nil {
			return nil, err
		}
	}
	// A tag cannot hold a plus sign, so Helm writes it as an underscore.
	reference, err := repository.ParseReference(strings.ReplaceAll(version, "+", "_"))
	if err != nil {
		return nil, err
	}
	description, err := s.client.Get(ctx, fetch.Request{
		Name: "its manifest", URL: home + "/manifests/" + reference.Reference, MaxSize: maxManifestSize,
		FromCheckout: true, Registry: true, MaxAge: refAge(version), Accept: ocispec.MediaTypeImageManifest,
		Verify: func(data []byte) error {
			_, err := chartLayer(data)
			return errors.Join(err, verifyDigest(data, digest.Digest(pin)))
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
		Name: "its archive", URL: home + "/blobs/" + layer.String(), FromCheckout: true, Registry: true,
		Verify: func(data []byte) error { return verifyDigest(data, layer) },
	})
}

// chartLayer returns the digest of the chart's archive in an OCI manifest.
func chartLayer(description []byte) (digest.Digest, error) {
	var image ocispec.Manifest
	chartTypes := []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}
	if json.Unmarshal(description, &image) == nil {
		for _, layer := range image.Layers {
			if slices.Contains(chartTypes, layer.MediaType) {
				return layer.Digest, layer.Digest.Validate()
			}
		}
	}
	return "", errors.New("it does not describe a Helm chart")
}

// verifyDigest accepts anything when there is no digest to compare with.
func verifyDigest(data []byte, want digest.Digest) error {
	if got := digest.FromBytes(data); want != "" && got != want {
		return fmt.Errorf("its digest is %s, not %s", got, want)
	}
	return nil
}
