package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/check"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
)

// maxStdin is more than a file may have, as a stream can hold a whole repository.
const maxStdin = 512 << 20

// checkout turns the paths that the user typed into names in a repository.
type checkout struct {
	check.Input
	layers config.Layers
	// workDir and the tree's root are free of symbolic links.
	workDir string
	// history is nil outside a git repository, and noHistory then says why.
	history   *git.Repository
	noHistory error
}

func (p Process) openCheckout(layers config.Layers) (*checkout, error) {
	typed, err := layers.Resolve("", nil)
	if err != nil {
		return nil, err
	}
	c := &checkout{layers: layers}
	if c.workDir, err = os.Getwd(); err == nil {
		c.workDir, err = filepath.EvalSymlinks(c.workDir)
	}
	if err != nil {
		return nil, err
	}
	paths := slices.DeleteFunc(slices.Clone(typed.Paths), func(name string) bool { return name == "-" })
	if len(paths) < len(typed.Paths) {
		if c.Stdin, err = readStdin(p.Stdin); err != nil {
			return nil, err
		}
	}
	if typed.StdinFile != "" && c.Stdin == nil {
		return nil, errors.New("stdin-filename needs the path -")
	}
	root, absolute, err := c.findRoot(paths)
	if err != nil {
		return nil, err
	}
	c.Tree, c.Configure, c.Warn, c.Secrets = repo.Open(root), c.configure, p.log, p.secrets
	if name, isInside := c.inside(typed.StdinFile); typed.StdinFile != "" && (!isInside || name == ".") {
		return nil, fmt.Errorf("stdin-filename: %s is no file in %s", typed.StdinFile, root)
	} else if typed.StdinFile != "" {
		// An editor's buffer takes the file's place, so that it is checked as part of whatever uses the file.
		c.Tree, c.Paths, c.Stdin = c.Tree.With(repo.Edits{name: {Data: c.Stdin}}), []string{name}, nil
	}
	for i, name := range absolute {
		inside, _ := c.inside(name)
		resolved, _, err := c.Tree.Resolve(inside)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", paths[i], errors.Unwrap(err))
		}
		c.Paths = append(c.Paths, resolved)
	}
	if c.history, c.noHistory = git.Open(root); c.noHistory == nil {
		if p.gitIndex != "" {
			c.history.UseIndex(p.gitIndex)
		}
		c.URLs, c.Branches, c.Absent = c.history.Remotes(), c.history.Branches(), c.history.Absent()
	}
	return c, nil
}

func readStdin(stdin io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxStdin+1))
	if len(data) > maxStdin {
		return nil, fmt.Errorf("standard input is larger than %d MiB", maxStdin>>20)
	}
	return data, err
}

// findRoot picks git's top level, else the working directory. For paths that
// lie elsewhere it starts from them instead. It also returns the paths, made absolute.
func (c *checkout) findRoot(paths []string) (root string, absolute []string, err error) {
	root = topLevel(c.workDir)
	isAround := true
	for _, name := range paths {
		full := c.absolute(name)
		// A link inside the checkout is the checkout's to answer for; one outside is the user's own.
		if !within(root, full) {
			if full, err = filepath.EvalSymlinks(full); err != nil {
				return "", nil, err
			}
		}
		absolute, isAround = append(absolute, full), isAround && within(root, full)
	}
	if len(absolute) == 0 {
		return root, nil, nil
	}
	common := absolute[0]
	if info, err := os.Lstat(common); err != nil || !info.IsDir() {
		common = filepath.Dir(common)
	}
	for slices.ContainsFunc(absolute, func(name string) bool { return !within(common, name) }) && common != filepath.Dir(common) {
		common = filepath.Dir(common)
	}
	// The paths may be in a repository of their own below the working directory.
	if resolved, err := filepath.EvalSymlinks(common); err == nil && resolved == common {
		if _, isRepository := git.TopLevel(common); isRepository || !isAround {
			root = topLevel(common)
		}
	}
	return root, absolute, nil
}

func topLevel(dir string) string {
	if root, found := git.TopLevel(dir); found {
		return root
	}
	return dir
}

func within(dir, name string) bool {
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}

func (c *checkout) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(c.workDir, name)
}

// inside gives a typed path as a name in the tree, if it is in there.
func (c *checkout) inside(name string) (string, bool) {
	relative, err := filepath.Rel(c.Tree.Root(), c.absolute(name))
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// configure reads the settings with the config file as a tree has it.
func (c *checkout) configure(tree *repo.Tree) (check.Settings, error) {
	typed, err := c.layers.Resolve("", nil)
	if err != nil {
		return check.Settings{}, err
	}
	name, isInside := config.DefaultFile, true
	if typed.ConfigFile != "" {
		name, isInside = c.inside(typed.ConfigFile)
	}
	var file []byte
	if isInside {
		file, err = tree.ReadFile(name)
	} else {
		file, err = os.ReadFile(typed.ConfigFile)
	}
	// A change may be what adds the file.
	if isOptional := typed.ConfigFile == "" || tree != c.Tree; err != nil && (!isOptional || !errors.Is(err, fs.ErrNotExist)) {
		return check.Settings{}, err
	}
	settings := check.Settings{ConfigName: name}
	if settings.Settings, err = c.layers.Resolve(cmp.Or(typed.ConfigFile, name), file); err != nil {
		return settings, err
	}
	for _, dir := range settings.Targets {
		if !settings.FromFile("target") {
			dir, _ = c.inside(dir)
		}
		settings.TargetDirs = append(settings.TargetDirs, path.Clean(dir))
	}
	settings.SourceList, settings.LocationList = c.locations(settings.Sources), c.locations(settings.SchemaLocations)
	return settings, nil
}

func (c *checkout) locations(values []config.Value) []schema.Location {
	var locations []schema.Location
	for _, value := range values {
		location := schema.Location{Spec: value.Text, FromCheckout: value.FromFile}
		switch name, isInside := c.inside(value.Text); {
		case value.Text == "default" || strings.Contains(value.Text, "://"):
		case value.FromFile:
			location.InRepo = true
		case isInside:
			location.Spec, location.InRepo = name, true
		default:
			location.Spec = c.absolute(value.Text)
		}
		locations = append(locations, location)
	}
	return locations
}
