package remote

import (
	"regexp"
	"strings"
	"time"

	"github.com/kubevet/kubevet/internal/fetch"
)

const (
	commitPattern  = `([0-9a-f]{40}|[0-9a-f]{64})`
	versionPattern = `v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.?\d+)?(\+[\w.-]+)?`
)

// refAge says how long the cache may answer for a git ref, a chart's version or a digest.
// Only a hash cannot move: no name tells a tag from a branch.
func refAge(ref string) time.Duration {
	return maxAge(ref, `^(sha256:)?`+commitPattern+`$`, `^`+versionPattern+`$`)
}

// fileAge is refAge for a URL. A version counts only where a forge puts tags, as elsewhere it may be a folder on a branch.
func fileAge(address string) time.Duration {
	address, _, _ = strings.Cut(address, "?")
	return maxAge(address, `/`+commitPattern+`/`,
		`(/refs/tags|/raw/tag|/releases/download|//raw\.githubusercontent\.com/[^/]+/[^/]+)/`+versionPattern+`/`)
}

func maxAge(text, fixed, released string) time.Duration {
	switch {
	case regexp.MustCompile(fixed).MatchString(text):
		return 0
	case regexp.MustCompile(released).MatchString(text):
		return fetch.ReleaseAge
	}
	return fetch.BranchAge
}
