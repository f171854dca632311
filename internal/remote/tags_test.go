package remote

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/fetch"
)

func TestARangeSeesEveryPageOfTagsOrSaysThatItCannot(t *testing.T) {
	const cut = "newer versions may be missing"
	for name, c := range map[string]struct {
		tags, pageSize int
		link           string
		dropsQuery     bool
		wantError      string
	}{
		"relative links":             {tags: 5, pageSize: 2, link: "/v2/stable/web/tags/list"},
		"links to the registry":      {tags: 5, pageSize: 2, link: "https://charts.example.com/v2/stable/web/tags/list"},
		"links to the proxy":         {tags: 5, pageSize: 2, link: "PROXY/charts.example.com/v2/stable/web/tags/list"},
		"links dropped":              {tags: 5, pageSize: 2},
		"query dropped":              {tags: 5, pageSize: 2, link: "/v2/stable/web/tags/list", dropsQuery: true, wantError: cut},
		"both dropped, a full page":  {tags: 101, pageSize: 100, dropsQuery: true, wantError: cut},
		"both dropped, a short page": {tags: 5, pageSize: 100, dropsQuery: true},
		"too many pages":             {tags: maxTagPages + 1, pageSize: 1, link: "/v2/stable/web/tags/list", wantError: "100 pages"},
	} {
		t.Run(name, func(t *testing.T) {
			var tags []string
			for i := range c.tags {
				tags = append(tags, fmt.Sprint("1.", 100+i, ".0"))
			}
			newest := tags[len(tags)-1]
			w := newWorld(t, charts(newest))
			proxy := listen(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if !strings.HasSuffix(r.URL.Path, "/tags/list") {
					w.ServeHTTP(out, r)
					return
				}
				if c.dropsQuery {
					r.URL.RawQuery = ""
				}
				start, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
				if c.link == "" {
					start = slices.Index(tags, r.URL.Query().Get("last")) + 1
				}
				end := min(start+c.pageSize, len(tags))
				if c.link != "" && end < len(tags) {
					out.Header().Set("Link", fmt.Sprintf(`<%s?cursor=%d>; rel="next"`, strings.Replace(c.link, "PROXY", "http://"+r.Host, 1), end))
				}
				_ = json.NewEncoder(out).Encode(map[string][]string{"tags": tags[start:end]})
			}))
			store, ref := w.run(proxy+"/{host}"), chartRef("oci://charts.example.com/stable", "1.x")
			if c.wantError != "" {
				wantError(t, store, ref, fetch.ErrWrongContent, c.wantError)
				ref.Chart.Version = newest
			}
			wantVersion(t, store, ref, newest)
		})
	}
}

func TestARangeNewerThanTheCachedTagsIsFound(t *testing.T) {
	w := newWorld(t, charts("1.0.0"))
	wantVersion(t, w.run(), chartRef("oci://charts.example.com/stable", "1.x"), "1.0.0")
	w.add(charts("2.0.0"))
	wantVersion(t, w.run(), chartRef("oci://charts.example.com/stable", "2.x"), "2.0.0")
}
