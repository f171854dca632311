// Package config turns flags, KUBEVET_* variables, Action inputs and the config
// file into Settings. One table describes every setting for all four.
//
// Flags and inputs beat variables, which beat the file. The winner replaces the
// others, lists included. The file comes with the checkout and is untrusted, so
// it may set only some settings, and the URLs and paths it gives are marked.
package config

import (
	"time"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
)

// DefaultFile is the config file that is looked for at the root.
const DefaultFile = ".kubevet.yaml"

// Settings are what a run was asked to do, with defaults filled in.
type Settings struct {
	// Paths is never empty.
	Paths []string
	// StdinFile is the file whose content standard input replaces, if any.
	StdinFile string
	// ConfigFile is empty unless one was named; DefaultFile is then optional.
	ConfigFile string

	// Versions start with "v".
	KubernetesVersion, ArgoCDVersion, GatewayAPIVersion, FluxVersion string

	Sources, SchemaLocations []Value
	RequireSchemas           bool
	// Skip and Reject hold Kind or apiVersion/Kind.
	Skip, Reject []string

	// Targets are relative to the root if FromFile("target"), else to the working directory.
	Targets []string
	// Include and Exclude are valid doublestar globs, relative to the root.
	Include, Exclude []string
	RepoURLs         []string
	Plain            bool
	RenderTimeout    time.Duration
	Clusters         []Cluster

	Since   string
	Diff    bool
	FailOn  finding.Threshold
	Ignores []Ignore
	Format  string
	Notices bool
	// Output is the report file, or empty.
	Output string

	Proxies                                  []Value
	ProxyToken, ProxyUsername, ProxyPassword string
	// Credentials are HOST=USER:PASSWORD or HOST=TOKEN.
	Credentials []string
	CAFile      string
	// Pins are URL=SHA256.
	Pins []string
	// CacheDir is empty when none was named and the user has no cache folder.
	CacheDir string
	Offline  bool

	// Token, Comment, CommentID and OnlyNew are the Action's alone.
	Token     string
	Comment   bool
	CommentID string
	OnlyNew   bool

	// given holds the names of the settings that were set: true if by the file.
	given map[string]bool
}

// Value is a URL or a path, and whether the untrusted config file named it.
// A path from the file is relative to the root.
type Value struct {
	Text     string
	FromFile bool
}

// Ignore hides the findings that match all of its non-empty Rule, Path and Resource.
type Ignore struct {
	Rule finding.Rule
	// Path is a doublestar glob for the file, and Resource one for Kind/name.
	Path, Resource string
	Reason         string
	// Line is where the entry starts in the config file.
	Line int
}

// Cluster describes a destination. One with a Server is known to Argo CD, for the clusters generator.
type Cluster struct {
	Name, Server        string
	Labels, Annotations map[string]string
	// KubernetesVersion is empty if the cluster has that of the run.
	KubernetesVersion string
}

// FromFile reports whether the config file gave the named setting its value.
func (s Settings) FromFile(name string) bool { return s.given[name] }

// FetchOptions configures downloads for the checkout at root.
func (s Settings) FetchOptions(root string, warn func(message string)) fetch.Options {
	options := fetch.Options{
		CAFile:      s.CAFile,
		Token:       s.ProxyToken,
		Username:    s.ProxyUsername,
		Password:    s.ProxyPassword,
		Credentials: s.Credentials,
		Pins:        map[string]string{},
		CacheDir:    s.CacheDir,
		Offline:     s.Offline,
		Root:        root,
		Warn:        warn,
	}
	for _, proxy := range s.Proxies {
		options.Proxies = append(options.Proxies, fetch.Proxy{Spec: proxy.Text, FromFile: proxy.FromFile})
	}
	for _, pin := range s.Pins {
		address, digest := splitPin(pin)
		options.Pins[address] = digest
	}
	return options
}
