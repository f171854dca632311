package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubevet/kubevet/internal/fetch"
)

// wait makes everything in the cache older.
func (w *world) wait(age time.Duration) {
	names, _ := filepath.Glob(filepath.Join(w.cache, "*"))
	for _, name := range names {
		if err := os.Chtimes(name, time.Time{}, time.Now().Add(-age)); err != nil {
			w.t.Fatal(err)
		}
	}
}

func TestOnlyAHashIsCachedForGood(t *testing.T) {
	const never = 0
	commit := strings.Repeat("0a", 20)
	type source struct {
		ref         Ref
		file, below string
		age         time.Duration
	}
	var sources []source
	for ref, age := range map[string]time.Duration{
		"main": fetch.BranchAge, "release/1.2.3": fetch.BranchAge, "hotfix-1.2.3": fetch.BranchAge, "v1.2.3-fixes": fetch.BranchAge,
		"1.2.3.x": fetch.BranchAge, "fix-" + commit: fetch.BranchAge, "v1.2.3": fetch.ReleaseAge, "1.2.3-rc.1": fetch.ReleaseAge, commit: never,
	} {
		sources = append(sources, source{Ref{URL: "github.com/team/app?ref=" + ref}, "github.com/team/app/" + ref + "/a.yaml", "/a.yaml", age})
	}
	for file, age := range map[string]time.Duration{
		"raw.githubusercontent.com/team/app/release/1.2.3/a.yaml":  fetch.BranchAge,
		"raw.githubusercontent.com/team/app/main/v1.2.3/a.yaml":    fetch.BranchAge,
		"raw.githubusercontent.com/team/app/v1.2.3/a.yaml":         fetch.ReleaseAge,
		"github.com/team/app/releases/download/v1.2.3/a.yaml":      fetch.ReleaseAge,
		"raw.githubusercontent.com/team/app/" + commit + "/a.yaml": never,
	} {
		sources = append(sources, source{Ref{URL: "https://" + file}, file, "", age})
	}
	for _, s := range sources {
		w := newWorld(t, map[string]string{s.file: configMap})
		read(t, w.run(), s.ref, s.below)
		w.add(map[string]string{s.file: configMap + "# newer"})
		for _, waited := range []time.Duration{time.Minute, 2 * time.Hour, 1000 * time.Hour} {
			w.wait(waited)
			if isNewer := strings.HasSuffix(read(t, w.run(), s.ref, s.below), "newer"); isNewer != (s.age != never && waited > s.age) {
				t.Errorf("%s after %v: downloaded again is %v", s.ref, waited, isNewer)
			}
		}
	}
}

func TestAChartThatIsPublishedAgainIsDownloadedAgain(t *testing.T) {
	for _, scheme := range []string{"https", "oci"} {
		for version, age := range map[string]time.Duration{"1.0.0": fetch.ReleaseAge, "0.0.0-main": fetch.BranchAge} {
			w, ref := newWorld(t, charts(version)), chartRef(scheme+"://charts.example.com/stable", version)
			first := read(t, w.run(), ref, "")
			w.add(map[string]string{"charts.example.com/stable/" + version + "/values.yaml": "port: 80"})
			for _, waited := range []time.Duration{age - time.Minute, age + time.Minute} {
				w.wait(waited)
				if isNewer := read(t, w.run(), ref, "") != first; isNewer != (waited > age) {
					t.Errorf("%s after %v: downloaded again is %v", ref, waited, isNewer)
				}
			}
		}
	}
}
