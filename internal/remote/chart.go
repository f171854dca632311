package remote

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/recipe"
)

const maxIndexSize = 128 << 20

func (s *Store) chart(ctx context.Context, ref Ref) (data []byte, err error) {
	switch scheme, _, _ := strings.Cut(ref.Chart.Repository, "://"); scheme {
	case "http", "https":
		data, err = s.indexedChart(ctx, ref.Chart)
	case "oci":
		data, err = s.registryChart(ctx, ref.Chart)
	default:
		err = fmt.Errorf("%w: only http(s):// and oci:// repositories need no Helm plugin or alias", ErrUnsupported)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return data, nil
}

func (s *Store) indexedChart(ctx context.Context, chart recipe.Chart) ([]byte, error) {
	home, err := url.Parse(chart.Repository)
	if err != nil {
		return nil, errors.New("the repository is not a valid URL")
	}
	home = home.JoinPath("/")
	found, err := s.findInIndex(ctx, home, chart, false)
	if errors.Is(err, fetch.ErrNotFound) {
		// A pull request often names a release that is newer than the cached index.
		found, err = s.findInIndex(ctx, home, chart, true)
	}
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(found.URLs[0])
	if err != nil {
		return nil, errors.New("the index gives a URL that is not valid")
	}
	if address.Scheme == "oci" {
		// Such a URL ends in the tag: oci://HOST/PATH/NAME:VERSION.
		name, version, _ := strings.Cut(strings.TrimPrefix(address.Path, "/"), ":")
		return s.registryChart(ctx, recipe.Chart{Repository: "oci://" + address.Host, Name: name, Version: cmp.Or(version, chart.Version)})
	}
	if !address.IsAbs() {
		address = home.ResolveReference(address)
		address.RawQuery = cmp.Or(home.RawQuery, address.RawQuery)
	}
	age := refAge(found.Version)
	if !strings.Contains(address.Path, found.Version) {
		age = fetch.BranchAge // Such as web-latest.tgz.
	}
	return s.client.Get(ctx, fetch.Request{Name: "its archive", URL: address.String(), FromCheckout: true, MaxAge: age, Verify: verifyChart})
}

// findInIndex returns the release that the chart's version selects. It has a URL.
func (s *Store) findInIndex(ctx context.Context, home *url.URL, chart recipe.Chart, refresh bool) (release, error) {
	index, err := s.client.Get(ctx, fetch.Request{
		Name: "the index", URL: home.JoinPath("index.yaml").String(), MaxSize: maxIndexSize,
		FromCheckout: true, MaxAge: fetch.BranchAge, Refresh: refresh, Verify: verifyIndex,
	})
	if err != nil {
		return release{}, err
	}
	releases, err := readReleases(index, chart.Name, chart.Version)
	if err != nil {
		return release{}, fmt.Errorf("reading the index: %w", err)
	}
	releases = slices.DeleteFunc(releases, func(r release) bool { return len(r.URLs) == 0 })
	if len(releases) == 0 {
		return release{}, fmt.Errorf("the chart was %w in the index", fetch.ErrNotFound)
	}
	versions := make([]string, len(releases))
	for i, r := range releases {
		versions[i] = r.Version
	}
	picked, err := pickVersion(versions, chart.Version)
	if err != nil {
		return release{}, err
	}
	return releases[slices.Index(versions, picked)], nil
}

// pickVersion chooses as Helm does: the same text, else the highest in the range.
func pickVersion(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	within, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range", wanted)
	}
	var parsed semver.Collection
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, version)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	if i := slices.IndexFunc(parsed, within.Check); i >= 0 {
		return parsed[i].Original(), nil
	}
	newest := "none"
	if len(parsed) > 0 {
		newest = parsed[0].Original()
	}
	return "", fmt.Errorf("that version was %w in the repository, whose newest is %s", fetch.ErrNotFound, newest)
}

func verifyChart(data []byte) error {
	isChart := false
	err := walkArchive(data, func(name string, _ *tar.Header, _ io.Reader) error {
		_, belowTop, _ := strings.Cut(name, "/")
		isChart = isChart || belowTop == "Chart.yaml"
		return nil
	})
	if err == nil && !isChart {
		return errors.New("the archive has no Chart.yaml")
	}
	return err
}
