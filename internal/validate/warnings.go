package validate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// warn adds the server's warnings.
func (c *resourceCheck) warn(warnings []string) {
	for _, warning := range warnings {
		path, warning := c.placeWarning(warning)
		if secretData := c.hides(path) && len(path) == 1; secretData {
			// Such a warning is about the data as a whole.
			if len(c.lost) > 0 || c.placeholderBelow(nil, func(manifest.Path) bool { return true }) != nil {
				continue
			}
		} else if written := c.written(path); c.isPlaceholder(written) || slices.ContainsFunc(c.guessed, path.HasPrefix) {
			continue
		}
		rule := finding.ServerWarning
		if strings.Contains(warning, "deprecated") || strings.Contains(warning, "non-functional") {
			rule = finding.Deprecated
		}
		c.add(finding.Warning, rule, path, warning)
	}
}

// placeWarning finds the field that a warning is about. Most start with its path; that of a CRD's format only quotes the value.
func (c *resourceCheck) placeWarning(warning string) (manifest.Path, string) {
	if name, message, hasPath := strings.Cut(warning, ": "); hasPath && !strings.Contains(name, " ") {
		if path, _ := c.resolve(nil, name); len(path) > 0 {
			return path, message
		}
	}
	if format, isFormat := strings.CutPrefix(warning, "unrecognized format "); isFormat {
		for path, value := range below(c.resource.Object, nil) {
			if lastKey(path) == "format" && strconv.Quote(manifest.Get[string](value)) == format {
				return path, warning
			}
		}
	}
	return manifest.Keys("kind"), warning
}
