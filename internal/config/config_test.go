package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/finding"
)

func fromCommand(arguments, environ []string, file string) (Settings, error) {
	flags := pflag.NewFlagSet("check", pflag.ContinueOnError)
	AddFlags(flags, "check")
	if err := flags.Parse(arguments); err != nil {
		return Settings{}, err
	}
	layers, err := FromFlags(flags, environ)
	if err != nil {
		return Settings{}, err
	}
	return layers.Resolve(DefaultFile, []byte(file))
}

func resolved(t *testing.T, arguments, environ []string, file string) Settings {
	t.Helper()
	s, err := fromCommand(arguments, environ, file)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func fromInputs(t *testing.T, environ []string, file string) Settings {
	t.Helper()
	layers, err := FromInputs(environ)
	if err != nil {
		t.Fatal(err)
	}
	s, err := layers.Resolve(DefaultFile, []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	s := resolved(t, nil, nil, "# nothing yet\n")
	s.CacheDir, s.given = "", nil
	same(t, s, Settings{
		Diff:  true,
		Paths: []string{"."}, KubernetesVersion: "v1.33.7", ArgoCDVersion: "v3.3.2", GatewayAPIVersion: "v1.5.1", FluxVersion: "v2.9.0",
		RenderTimeout: time.Minute, FailOn: finding.FailOnError, Format: "text", Comment: true, OnlyNew: true,
	})
}

func TestFlagsAndInputsBeatVariablesWhichBeatTheFile(t *testing.T) {
	file := "fail-on: never\nskip: [A, B]\nplain: true\nsource: crds.yaml\nkubernetes-version: 1.30.0\n"
	variables := []string{"KUBEVET_FAIL_ON=warning", "KUBEVET_SKIP=C, D\r\n\n E\n", "KUBEVET_PLAIN=true", "KUBEVET_SOURCE=", "KUBEVET_VERSION=1"}
	for _, s := range []Settings{
		resolved(t, []string{"--fail-on", "error", "--plain=false", "a b", "c"}, variables, file),
		fromInputs(t, append(variables, "INPUT_FAIL-ON=error", "INPUT_PLAIN=false", "INPUT_PATH=a b\nc", "INPUT_SKIP=", "INPUT_ARGS=action", "INPUT_WORKING-DIRECTORY=.", "INPUT_COMMAND=deploy"), file),
	} {
		same(t, s.FailOn, finding.FailOnError)
		same(t, s.Plain, false)
		same(t, s.Paths, []string{"a b", "c"})
		same(t, s.Skip, []string{"C", "D", "E"})
		same(t, s.Sources, []Value{{"crds.yaml", true}})
		same(t, s.KubernetesVersion, "v1.30.0")
		same(t, []bool{s.FromFile("source"), s.FromFile("skip")}, []bool{true, false})
	}
}

func TestFetchOptionsKnowWhoNamedTheProxy(t *testing.T) {
	const spec = "https://proxy.example.com/{host}"
	digest := strings.Repeat("ab", 32)
	file := "proxy: '" + spec + "'\nsha256: https://example.com/a?b=c=" + strings.ToUpper(digest)
	options := resolved(t, nil, []string{"KUBEVET_PROXY_TOKEN=t"}, file).FetchOptions("/root", nil)
	same(t, options.Proxies, []fetch.Proxy{{Spec: spec, FromFile: true}})
	same(t, options.Pins, map[string]string{"https://example.com/a?b=c": digest})
	same(t, resolved(t, []string{"--proxy", spec}, nil, file).FetchOptions("/root", nil).Proxies, []fetch.Proxy{{Spec: spec}})
}

func TestIgnoresAndClusters(t *testing.T) {
	const file = `ignore:
  - rule: deprecated
    reason: soon gone

  - {path: "apps/**", resource: Service/*, reason: 404}
clusters:
  - name: prod
    server: https://prod.example.com
    labels: {version: 1.30, gpu: no}
`
	utf16 := "\xff\xfe" + strings.Join(strings.Split(file, ""), "\x00") + "\x00"
	for _, saved := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), utf16} {
		s := resolved(t, nil, nil, saved)
		same(t, s.Ignores, []Ignore{{Rule: finding.Deprecated, Reason: "soon gone", Line: 2}, {Path: "apps/**", Resource: "Service/*", Reason: "404", Line: 5}})
		same(t, s.Clusters, []Cluster{{Name: "prod", Server: "https://prod.example.com", Labels: map[string]string{"version": "1.30", "gpu": "no"}}})
	}
}

func TestFaultsInTheFileNameTheLineAndWhatIsAllowed(t *testing.T) {
	for file, want := range map[string]string{
		"plain: true\nfailon: never":                     `:2: unknown key "failon" (did you mean "fail-on"?); want target, `,
		"\nfail-on: sometimes":                           `:2: fail-on: bad value "sometimes": want error, warning or never`,
		"fail-on: [error, never]":                        "want one value",
		"offline: maybe":                                 "want true or false",
		"kubernetes-version: 1.33":                       "three numbers",
		"argocd-version: ../../other":                    "three numbers",
		"render-timeout: 60":                             "such as 90s",
		"render-timeout: 5h":                             "at most 10m0s",
		"exclude:\n- a\n- '['":                           `:3: exclude[1]: bad value "[": want a glob`,
		"exclude: {a: b}":                                "want a plain value",
		"proxy: https://me:pw@proxy.example.com":         `bad value "https://proxy.example.com": want PREFIX=REPLACEMENT`,
		"sha256: https://example.com=abc":                "64 hex digits",
		"skip: A\nskip: B":                               ":2: ",
		"skip: [":                                        ":1: ",
		"- skip":                                         "want one YAML document",
		"skip: A\n---\nplain: true":                      "want one YAML document",
		"ignore:\n- rule: syntax":                        ":2: ignore[0]: want a reason",
		"ignore:\n- reason: all":                         "at least one of rule",
		"ignore:\n- syntax":                              "want keys and values",
		"ignore:\n- {rule: sintax, reason: x}":           `did you mean "syntax"?`,
		"ignore:\n- reason: x\n  file: a":                `:3: unknown key "file"; want rule, path, resource or reason`,
		"clusters:\n- name: a":                           "want a name and a server",
		"clusters:\n- {name: a, server: b, labels: [c]}": "clusters[0].labels: want keys and values",
	} {
		// The flag hides the file's fail-on, but not a fault in it.
		if _, err := fromCommand([]string{"--fail-on=error"}, nil, file); err == nil || !strings.HasPrefix(err.Error(), DefaultFile) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestTheFileCannotSetWhatBelongsToTheRunner(t *testing.T) {
	for key := range strings.FieldsSeq("credentials proxy-token proxy-username proxy-password token ca-file cache-dir output since config only-new comment") {
		if _, err := fromCommand(nil, nil, key+": hunter2"); err == nil || !strings.Contains(err.Error(), key+": the config file cannot set this") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestFaultsInVariablesAndInputs(t *testing.T) {
	for pair, want := range map[string]string{
		"KUBEVET_FAILON=never":     "did you mean KUBEVET_FAIL_ON?",
		"KUBEVET_FORMAT=xml":       `KUBEVET_FORMAT: bad value "xml": want text, json, sarif, junit or markdown`,
		"KUBEVET_PROXY_PASSWORD=x": "needs proxy-username",
		"INPUT_PATHS=apps":         "unknown input paths; did you mean input path?",
		"INPUT_COMMENT=sure":       `input comment: bad value "sure"`,
		"INPUT_TOKEN=a\nb":         "input token: want one value",
	} {
		layers, err := FromInputs([]string{pair})
		if err == nil {
			_, err = layers.Resolve("", nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pair, err, want)
		}
	}
}

func TestReproduceRepeatsTheRunWithoutCredentials(t *testing.T) {
	const file = "fail-on: never\nplain: true\nskip: Secret\n"
	s := fromInputs(t, []string{
		"INPUT_PATH=apps\n-odd", "INPUT_FAIL-ON=error", "INPUT_PLAIN=false", "INPUT_OFFLINE=true", "INPUT_EXCLUDE=a?c\nb",
		"INPUT_PROXY=https://me:hunter2@proxy.example.com/{host}", "INPUT_PROXY-TOKEN=hunter2", "INPUT_TOKEN=hunter2",
		"INPUT_CREDENTIALS=git.example.com=me:hunter2", "INPUT_CACHE-DIR=/runner/cache", "KUBEVET_RENDER_TIMEOUT=90s",
	}, file)
	s.Since = "abc123"
	command := s.Reproduce()
	same(t, strings.Join(command, " "), "kubevet check --exclude a?c --exclude b --plain=false --render-timeout 1m30s --since abc123 "+
		"--fail-on error --proxy https://proxy.example.com/{host} --offline -- apps -odd")
	same(t, resolved(t, command[2:], nil, file).Reproduce(), command)
	same(t, resolved(t, nil, nil, file).Reproduce(), []string{"kubevet", "check"})
}

func TestLoosened(t *testing.T) {
	pin := "https://example.com=" + strings.Repeat("0", 64)
	covered := []string{"format"} // It changes no verdict.
	for _, c := range []struct {
		base, head, want string
		eitherWay        bool
	}{
		{"fail-on: warning", "fail-on: error", "fail-on goes from warning to error", false},
		{"", "plain: true", "plain is turned on, so nothing is rendered", false},
		{"", "offline: true", "offline is turned on, so what needs a download is not checked", false},
		{"", "diff: false", "diff is turned off, so what the change does is not shown", false},
		{"require-schemas: true", "", "require-schemas is turned off", false},
		{"", "render-timeout: 5m", "render-timeout goes from 1m0s to 5m0s", false},
		{"", "target: [a, b]", "target now limits the run to a, b", false},
		{"include: [a, b]", "include: a", "include drops b", false},
		{"exclude: a", "exclude: [a, b]", "exclude adds b", false},
		{"", "skip: Secret", "skip adds Secret", false},
		{"reject: Pod", "", "reject drops Pod", false},
		{"repo-url: a", "", "repo-url drops a", false},
		{"sha256: " + pin, "", "sha256 drops " + pin, false},
		{"ignore: [{rule: syntax, reason: a}]", "ignore: [{rule: syntax, reason: b}, {path: x, reason: c}]", "ignore adds every rule in x", false},
		{"clusters: [{name: a, server: b}]", "", "clusters drops or changes a", false},
		{"", "proxy: https://me:pw@example.com/{host}", "proxy adds https://example.com/{host}", true},
		{"", "source: lax.yaml", "source adds lax.yaml", true},
		{"schema-location: default", "", "schema-location drops default", true},
		{"", "clusters: [{name: a, kubernetes-version: 1.30.0}]", "kubernetes-version of a goes from v1.33.7 to v1.30.0", true},
		{"", "kubernetes-version: 1.30.0", "kubernetes-version goes from v1.33.7 to v1.30.0", true},
		{"", "argocd-version: 3.0.0", "argocd-version goes from v3.3.2 to v3.0.0", true},
		{"", "gateway-api-version: 1.0.0", "gateway-api-version goes from v1.5.1 to v1.0.0", true},
		{"", "flux-version: 2.8.0", "flux-version goes from v2.9.0 to v2.8.0", true},
	} {
		base, head := resolved(t, nil, nil, c.base), resolved(t, nil, nil, c.head)
		same(t, Loosened(base, head), []string{c.want})
		same(t, Loosened(head, head), nil)
		if back := Loosened(head, base); (back != nil) != c.eitherWay {
			t.Errorf("undoing %q gives %q", c.want, back)
		}
		covered = append(covered, strings.Fields(c.want)[0])
	}
	for _, name := range namesIn(inFile) {
		if !slices.Contains(covered, name) {
			t.Errorf("nothing says whether a change of %s loosens the file", name)
		}
	}
}

func TestVersionsAsClustersPrintThem(t *testing.T) {
	for given, want := range map[string]string{
		"v1.33.4+k3s1": "v1.33.4", "v1.33.5-eks-113cf36": "v1.33.5", "1.33.5-gke.1080000": "v1.33.5", "v1.33.1+vmware.1-fips": "v1.33.1",
		"v1.34.0-rc.1": "v1.34.0-rc.1", "v1.34.0-rc1+k3s1": "v1.34.0-rc1", "v1.33.4+../x": "", "v1.33.4.1": "", "v1.33+": "",
	} {
		if s, err := fromCommand([]string{"--kubernetes-version", given}, nil, ""); s.KubernetesVersion != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", given, s.KubernetesVersion, err, want)
		}
	}
}

func TestOnlyAListFlagCanBeRepeated(t *testing.T) {
	for _, row := range settingsIn(inCheck) {
		flag := "--" + row.name + "=" + cmp.Or(row.fallback, "hunter2")
		_, err := fromCommand([]string{flag, flag}, nil, "")
		if isRefused := err != nil && err.Error() == "--"+row.name+": want one value, not several"; isRefused == (row.field.shape == repeated) {
			t.Errorf("%s twice: got %v", flag, err)
		}
	}
}

func TestBadCredentialsAreRefusedUnquoted(t *testing.T) {
	for _, line := range []string{"hunter2", "me:hunter2", "me:hunter2@example.com", "https://me:hunter2@example.com=x", "example.com/charts=hunter2", "=hunter2", "example.com=hunter2:", "*.example.com=hunter2"} {
		_, err := fromCommand(nil, []string{"KUBEVET_CREDENTIALS=example.org=me:pw\n" + line}, "")
		if err == nil || !strings.HasPrefix(err.Error(), "KUBEVET_CREDENTIALS: value 2: want HOST=") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
