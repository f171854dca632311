package repo

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchesAny reports whether a glob matches name or a folder above it.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/")
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
