package remote

import "testing"

func TestKustomizeSpellings(t *testing.T) {
	const gitHub = "https://github.com/team/app/archive/"
	for entry, want := range map[string]struct{ archive, dir string }{
		"https://github.com/team/app/config/default?ref=v1.2.3":    {gitHub + "v1.2.3.tar.gz", "config/default"},
		"https://github.com/team/app//config/?ref=main&timeout=90": {gitHub + "main.tar.gz", "config"},
		"https://github.com/team/app.git/config?version=v1":        {gitHub + "v1.tar.gz", "config"},
		"https://github.com/team/app.git//config?ref=a/b%23c":      {gitHub + "a/b%23c.tar.gz", "config"},
		"HTTP://GitHub.com/team/app/":                              {gitHub + "HEAD.tar.gz", "."},
		"github.com/team/app?ref=v1":                               {gitHub + "v1.tar.gz", "."},
		"github.com:team/app/config":                               {gitHub + "HEAD.tar.gz", "config"},
		"git::https://github.com/team/app/config":                  {gitHub + "HEAD.tar.gz", "config"},
		"git@github.com:team/app.git/config":                       {gitHub + "HEAD.tar.gz", "config"},
		"ssh://git@github.com/team/app/config":                     {gitHub + "HEAD.tar.gz", "config"},
		"http://git.example.com:3000/team/app/config?ref=v1":       {"http://git.example.com:3000/team/app/archive/v1.tar.gz", "config"},
		"https://me@git.example.com/team/app?ref=v1":               {"https://git.example.com/team/app/archive/v1.tar.gz", "."},
		"https://gitlab.example.com/a/b/app.git/config?ref=x/y":    {"https://gitlab.example.com/a/b/app/-/archive/x/y/app-x-y.tar.gz", "config"},
		"git@git.example.com:team/app/config":                      {"", "config"},
		"ssh://git.example.com:2222/team/app":                      {"", "."},
		"https://dev.example.com/org/project/_git/app/config":      {"", "config"},
		"file:///srv/app//config":                                  {"", ""},
	} {
		base, isBase := parseBase(entry)
		addresses, _ := base.archiveURLs()
		archive := append(addresses, "")[0]
		if !isBase || !IsRemote(entry) || !base.isSurelyRepository() || base.isSurelyFile() || archive != want.archive || base.dir != want.dir {
			t.Errorf("%s: got %+v at %q, want %+v", entry, base, archive, want)
		}
	}
}

func TestLocalEntries(t *testing.T) {
	for _, entry := range []string{"", "../base", "base/app.yaml", "/srv/app", "gitlab.example.com/team/app", "github.com.yaml", "github.com/team", "app@v2.yaml", "oci://example.com/a/b", "github.com/team/app/../.."} {
		if IsRemote(entry) {
			t.Errorf("%q is taken as remote", entry)
		}
	}
}
