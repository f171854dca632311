package cli

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
)

// openHook is open under pre-commit. A changed patch means nothing alone, so the files
// that pre-commit names are not paths to check: they only tell how it was started.
func (p Process) openHook(ctx context.Context, layers config.Layers, arguments []string) (*session, error) {
	var folders, files []string
	for _, name := range arguments {
		// pre-commit names no folders, so those come from the hook's args.
		if info, err := os.Lstat(name); err == nil && info.IsDir() {
			folders = append(folders, name)
		} else {
			files = append(files, filepath.ToSlash(name))
		}
	}
	p.gitIndex = p.getenv("GIT_INDEX_FILE") // git sets this for the hooks of a commit
	s, err := p.open(layers.WithPaths(folders))
	if err == nil {
		err = s.noHistory
	}
	if err != nil {
		return nil, err
	}
	untracked, err := s.history.Untracked(s.Tree)
	if err != nil {
		p.log("Untracked files are checked too, as " + err.Error())
		return s, nil
	}
	// Schemas and settings that a flag names are the user's own, and need no commit.
	maps.DeleteFunc(untracked, func(name string, _ repo.Edit) bool {
		return s.settings.ConfigFile != "" && s.settings.ConfigName == name ||
			slices.ContainsFunc(slices.Concat(s.settings.SourceList, s.settings.LocationList), func(location schema.Location) bool {
				return !location.FromCheckout && repo.Under(location.Spec, name)
			})
	})
	switch from := p.getenv("PRE_COMMIT_FROM_REF"); {
	case from != "": // a push, or --from-ref
		if s.since == "HEAD" {
			s.since = from
		}
	case p.gitIndex == "" && !s.history.AreStaged(files): // --all-files, or --files
		s.since = ""
	default:
		unstaged, err := s.history.Unstaged(ctx, s.Tree)
		if err != nil {
			return nil, err
		}
		maps.Copy(untracked, unstaged)
	}
	return s, s.view(untracked)
}
