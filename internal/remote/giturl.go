package remote

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/fetch"
)

// gitBase is a kustomization's entry read as a folder in a git repository.
// Kustomize keeps its own reader internal, so its rules are restated here.
type gitBase struct {
	// scheme is http, https, ssh or file.
	scheme string
	// host keeps its port and, over HTTP, any user.
	host string
	// path is all that follows the host: repository, then dir.
	path, repository, dir string
	ref                   string
	// isMarked is set when the entry itself says where the repository's name ends.
	isMarked bool
}

// gitURL splits an entry into scheme, user and the rest, and notes whether the rest is on GitHub.
var gitURL = regexp.MustCompile(`(?is)^(?:git::)?(?:(https?|ssh|file)://)?([a-z][a-z0-9-]*@)?((github\.com[/:])?.*)`)

// IsRemote reports whether kustomize would take an entry as a URL or a git
// repository. Kustomize prefers a local file of the same name.
func IsRemote(entry string) bool {
	_, isBase := parseBase(entry)
	return isBase || fetch.IsURL(strings.ToLower(entry))
}

func parseBase(entry string) (gitBase, bool) {
	entry, query, _ := strings.Cut(entry, "?")
	parts := gitURL.FindStringSubmatch(entry)
	base := gitBase{scheme: strings.ToLower(parts[1])}
	hasUser, isGitHub, rest := parts[2] != "", parts[4] != "", parts[3]
	if parameters, err := url.ParseQuery(query); err == nil {
		base.ref = cmp.Or(parameters.Get("ref"), parameters.Get("version"))
	}
	if base.scheme == "file" {
		return base, true
	}
	separators := "/"
	if base.scheme == "" && (hasUser || isGitHub) {
		base.scheme, separators = "ssh", "/:"
	}
	end := strings.IndexAny(rest, separators)
	if base.scheme == "" || end < 1 {
		return gitBase{}, false
	}
	base.host, base.path = rest[:end], rest[end+1:]
	if isGitHub {
		base.host = "github.com"
		if !hasUser {
			base.scheme = "https"
		}
	}
	return base, base.splitPath()
}

func (b *gitBase) splitPath() bool {
	b.isMarked = true
	if before, after, found := strings.Cut(b.path, "_git/"); found {
		name, dir, _ := strings.Cut(after, "/")
		b.repository, b.dir = before+"_git/"+name, dir
	} else if before, after, found := strings.Cut(b.path, "//"); found {
		b.repository, b.dir = before, after
	} else if before, after, found := strings.Cut(b.path, ".git"); found {
		b.repository, b.dir = before, after
	} else if steps := strings.SplitN(b.path, "/", 3); len(steps) >= 2 {
		b.repository, b.dir, b.isMarked = steps[0]+"/"+steps[1], path.Join(steps[2:]...), false
	}
	b.repository = strings.TrimSuffix(strings.Trim(b.repository, "/"), ".git")
	b.dir = path.Clean(strings.TrimLeft(b.dir, "/"))
	return b.repository != "" && b.dir != ".." && !strings.HasPrefix(b.dir, "../")
}

// isSurelyFile and isSurelyRepository spare the request by which kustomize finds out.
func (b gitBase) isSurelyFile() bool {
	if b.scheme != "http" && b.scheme != "https" {
		return false
	}
	return isManifestName(b.path) || b.host == "raw.githubusercontent.com" ||
		b.host == "github.com" && (strings.HasPrefix(b.dir, "releases/download/") || strings.HasPrefix(b.dir, "releases/latest/download/"))
}

func (b gitBase) isSurelyRepository() bool {
	// GitLab's API serves a file at …/files/NAME/raw?ref=….
	return b.scheme == "ssh" || b.scheme == "file" || b.host == "github.com" || b.isMarked || b.ref != "" && path.Base(b.path) != "raw"
}

func isManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}
