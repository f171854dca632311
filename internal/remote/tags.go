package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/kubevet/kubevet/internal/fetch"
)

const maxTagPages = 100

// pickTag returns the version in a registry that a range selects.
func (s *Store) pickTag(ctx context.Context, repository *oras.Repository, home, wanted string, refresh bool) (string, error) {
	list, err := s.client.Get(ctx, fetch.Request{
		Name: "its tags", URL: home + "/tags/list", MaxSize: maxManifestSize, FromCheckout: true, Registry: true,
		MaxAge: fetch.BranchAge, Refresh: refresh,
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
