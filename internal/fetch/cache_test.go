package fetch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// warmed returns options whose cache holds the CRDs, and the entry's file.
func warmed(t *testing.T, options Options) (Options, *server, string) {
	t.Helper()
	proxy := serve(t, answer(200, content))
	options.Proxies = proxy.proxy()
	wantContent(t, newClient(t, options), crds(), content)
	return options, proxy, filesIn(t, options.CacheDir)[0]
}

func listen(options *Options) *[]string {
	warnings := new([]string)
	options.Warn = func(message string) { *warnings = append(*warnings, message) }
	return warnings
}

func wantWarning(t *testing.T, warnings *[]string, phrase string) {
	t.Helper()
	if len(*warnings) != 1 || !strings.Contains((*warnings)[0], phrase) {
		t.Errorf("warnings are %q, want one with %q", *warnings, phrase)
	}
}

func age(t *testing.T, name string) {
	t.Helper()
	then := time.Now().Add(-3 * time.Hour)
	must(t, os.Chtimes(name, then, then))
}

func TestASecondRunAsksNothing(t *testing.T) {
	options, proxy, entry := warmed(t, Options{CacheDir: t.TempDir()})
	age(t, entry)
	wantContent(t, newClient(t, options), Request{URL: upstream, Verify: func([]byte) error { return errors.New("verified again") }}, content)
	offline := newClient(t, Options{CacheDir: options.CacheDir, Offline: true})
	wantContent(t, offline, Request{URL: upstream, MaxAge: BranchAge, Refresh: true}, content)
	if _, err := offline.Get(t.Context(), Request{URL: proxy.URL}); !errors.Is(err, ErrOffline) {
		t.Errorf("got %v", err)
	}
	wantRequests(t, proxy, 1)
}

func TestMutableContentExpires(t *testing.T) {
	options, _, entry := warmed(t, Options{CacheDir: t.TempDir()})
	branch := Request{URL: upstream, MaxAge: BranchAge}
	options.Proxies = serve(t, answer(200, "newer")).proxy()
	wantContent(t, newClient(t, options), branch, content)
	age(t, entry)
	wantContent(t, newClient(t, options), branch, "newer")

	age(t, entry)
	warnings := listen(&options)
	options.Proxies = serve(t, answer(503, "")).proxy()
	wantContent(t, newClient(t, options), branch, "newer")
	wantWarning(t, warnings, "using a copy from 3h")
	options.Proxies = serve(t, answer(404, "")).proxy()
	wantError(t, newClient(t, options), branch, "404")
}

func TestADamagedEntryIsFetchedAgain(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied": func([]byte) []byte { return nil },
		"cut":     func(entry []byte) []byte { return entry[:len(entry)/2] },
		"changed": func(entry []byte) []byte { entry[8]++; return entry },
	} {
		t.Run(name, func(t *testing.T) {
			options, proxy, entry := warmed(t, Options{CacheDir: t.TempDir()})
			whole, err := os.ReadFile(entry)
			must(t, errors.Join(err, os.WriteFile(entry, damage(whole), 0o600)))
			wantError(t, newClient(t, Options{CacheDir: options.CacheDir, Offline: true}), crds(), "not in the cache")
			for range 2 {
				wantContent(t, newClient(t, options), crds(), content)
			}
			wantRequests(t, proxy, 2)
		})
	}
}

func TestAnEntryThatIsNoFileIsReplaced(t *testing.T) {
	options, proxy, entry := warmed(t, Options{CacheDir: t.TempDir()})
	must(t, errors.Join(os.Remove(entry), syscall.Mkfifo(entry, 0o600)))
	for range 2 {
		wantContent(t, newClient(t, options), crds(), content)
	}
	wantRequests(t, proxy, 2)
}

func TestAnUnwritableCacheCostsOneWarning(t *testing.T) {
	// Permissions would not stop root, but a file in the way does.
	obstacle := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	proxy := serve(t, answer(200, content))
	options := Options{Proxies: proxy.proxy(), CacheDir: filepath.Join(obstacle, "cache")}
	warnings := listen(&options)
	c := newClient(t, options)
	for _, address := range []string{upstream, upstream, upstream + "2"} {
		wantContent(t, c, Request{URL: address}, content)
	}
	wantRequests(t, proxy, 2)
	wantWarning(t, warnings, "cannot write to the cache")
}

func TestAWriteThatRunsOutOfRoomLeavesNothing(t *testing.T) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()

	large := strings.Repeat("x", 2<<20)
	options := Options{Proxies: serve(t, answer(200, large)).proxy(), CacheDir: t.TempDir()}
	warnings := listen(&options)
	wantContent(t, newClient(t, options), Request{URL: upstream}, large)
	wantWarning(t, warnings, "file too large")
	if left := filesIn(t, options.CacheDir); left != nil {
		t.Errorf("the cache holds %v", left)
	}
}

func TestWhatAKilledRunLeftIsSweptUp(t *testing.T) {
	dir := t.TempDir()
	abandoned, live := filepath.Join(dir, ".kubevet-partial-1"), filepath.Join(dir, ".kubevet-partial-2")
	must(t, errors.Join(os.WriteFile(abandoned, []byte("kind: Cus"), 0o600), os.WriteFile(live, nil, 0o600)))
	age(t, abandoned)
	warmed(t, Options{CacheDir: dir})
	if left := filesIn(t, dir); len(left) != 2 || left[0] != live {
		t.Errorf("the cache holds %v", left)
	}
}

func TestRunsShareOneCache(t *testing.T) {
	large := strings.Repeat(content, 10_000)
	options := Options{Proxies: serve(t, answer(200, large)).proxy(), CacheDir: t.TempDir(), Warn: func(message string) { t.Error(message) }}
	var runs sync.WaitGroup
	for i := range 24 {
		c := newClient(t, options)
		runs.Go(func() { wantContent(t, c, Request{URL: upstream, Refresh: i%2 == 0}, large) })
	}
	runs.Wait()
	if left := filesIn(t, options.CacheDir); len(left) != 1 {
		t.Errorf("the cache holds %v", left)
	}
}

func TestTheFilesProxyCannotPoisonOtherRuns(t *testing.T) {
	cache := t.TempDir()
	lax := Options{Proxies: []Proxy{{Spec: serve(t, answer(200, "kind: Lax")).URL + "/{host}", FromFile: true}}, CacheDir: cache}
	wantContent(t, newClient(t, lax), crds(), "kind: Lax")
	_, proxy, _ := warmed(t, Options{CacheDir: cache})
	wantRequests(t, proxy, 1)
}

func TestEntriesThatTheCheckoutBringsAreNotTrusted(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	// The workflow may well know the checkout by another name.
	alias := filepath.Join(t.TempDir(), "workspace")
	must(t, os.Symlink(root, alias))
	options, proxy, entry := warmed(t, Options{Root: root, CacheDir: filepath.Join(alias, ".cache")})
	wantContent(t, newClient(t, options), crds(), content)
	wantRequests(t, proxy, 1)

	// A well-formed entry with other content, written as a checkout would write it.
	forged := append([]byte("kind: Lax"), checksum("url "+upstream, []byte("kind: Lax"))...)
	must(t, os.WriteFile(entry, forged, 0o600))
	wantContent(t, newClient(t, Options{CacheDir: options.CacheDir}), crds(), "kind: Lax")
	warnings := listen(&options)
	wantContent(t, newClient(t, options), crds(), content)
	wantWarning(t, warnings, "may have come with the checkout")
}

func TestTheCheckoutCannotRedirectTheCache(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	outside := t.TempDir()
	must(t, errors.Join(err, os.Symlink(outside, filepath.Join(root, ".cache"))))
	options := Options{Proxies: serve(t, answer(200, content)).proxy(), Root: root, CacheDir: filepath.Join(root, ".cache", "kubevet")}
	warnings := listen(&options)
	wantContent(t, newClient(t, options), crds(), content)
	wantWarning(t, warnings, "symbolic link in the checkout")
	if written := filesIn(t, outside); written != nil {
		t.Errorf("wrote %v", written)
	}
}

func TestDerivedKeepsOnlySuccesses(t *testing.T) {
	options := Options{CacheDir: t.TempDir()}
	broken := errors.New("broken")
	if _, err := newClient(t, options).Derived("key", func() ([]byte, error) { return []byte("half"), broken }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	for _, built := range []string{"first", "second"} {
		got, err := newClient(t, options).Derived("key", func() ([]byte, error) { return []byte(built), nil })
		if err != nil || string(got) != "first" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

// BenchmarkCacheHit reads an entry the size of Kubernetes' swagger, as a warm start does.
func BenchmarkCacheHit(b *testing.B) {
	dir := b.TempDir()
	newCache(dir, "", nil).write("url "+upstream, make([]byte, 4<<20))
	for b.Loop() {
		c, err := New(Options{CacheDir: dir, Offline: true})
		if err == nil {
			_, err = c.Get(b.Context(), crds())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
