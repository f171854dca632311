package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/recipe"
)

const (
	maxManifestSize = 4 << 20
	maxTagPages     = 100
)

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
		if version, err = s.pickTag(ctx, repository, home, version); err != nil {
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
		FromCheckout: true, Registry: true, Accept: ocispec.MediaTypeImageManifest,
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

// pickTag returns the version in a registry that a range selects.
func (s *Store) pickTag(ctx context.Context, repository *oras.Repository, home, wanted string) (string, error) {
	list, err := s.client.Get(ctx, fetch.Request{
		Name: "its tags", URL: home + "/tags/list", MaxSize: maxManifestSize, FromCheckout: true, Registry: true, Mutable: true,
		Pages: func(client *http.Client) ([]byte, error) {
			repository.Client, repository.PlainHTTP = client, strings.HasPrefix(home, "http:")
			tags, err := listTags(ctx, repository)
			return []byte(strings.Join(tags, "\n")), err
		},
	})
	if err != nil {
		return "", err
	}
	versions := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(string(list), "_", "+")), func(version string) bool {
		_, err := semver.StrictNewVersion(version)
		return err != nil && version != wanted
	})
	return pickVersion(versions, wanted)
}

var errFirstPageAgain = errors.New("it gives the first page of tags again, as a proxy that drops the query does, " +
	"so newer versions may be missing; name an exact version")

// listTags follows the links from page to page. A proxy may drop them, so after
// a page that stands alone it also asks for what follows the last tag.
func listTags(ctx context.Context, repository *oras.Repository) ([]string, error) {
	repository.TagListMaxPages = maxTagPages
	var tags []string
	last := ""
	for range maxTagPages {
		pages := 0
		err := repository.Tags(ctx, last, func(page []string) error {
			if pages++; len(page) > 0 && len(tags) > 0 && page[0] == tags[0] {
				return errFirstPageAgain
			}
			tags = append(tags, page...)
			return nil
		})
		switch {
		case errors.Is(err, errFirstPageAgain) && pages == 1 && len(tags)%50 != 0:
			// Registries cut their lists at a multiple of 50, so this one is whole.
			return tags, nil
		case err != nil:
			return nil, err
		case len(tags) == 0:
			return nil, errors.New("it lists no tags")
		case pages > 1 || tags[len(tags)-1] == last:
			return tags, nil
		}
		last = tags[len(tags)-1]
	}
	return nil, fmt.Errorf("it has more than %d pages of tags; name an exact version", maxTagPages)
}
