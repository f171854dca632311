package config

import (
	"slices"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/schema"
)

// scope is a set of places where a setting can be given.
type scope uint8

const (
	inCheck scope = 1 << iota
	inTargets
	inRender
	inSchemas
	inDiff
	inAction
	inFile

	// checking, discovering and everywhere are the commands that a setting affects.
	checking    = inCheck | inAction
	discovering = checking | inTargets | inRender | inDiff
	everywhere  = discovering | inSchemas
)

// setting is one row of the table. Its name is that of the flag, the input and
// the key in the file.
type setting struct {
	name  string
	scope scope
	field field
	// fallback is the default, as it would be written.
	fallback string
	// local settings belong to one machine or one report, so Reproduce leaves them out.
	local bool
	// A secret value is not quoted when it is refused.
	secret bool
	// usage names its argument in backticks, as pflag expects.
	usage string
}

// table lists every setting, bound to its field of s. The file's own ignore and
// clusters have structure, and are read by readFile.
func (s *Settings) table() []setting {
	return []setting{
		{name: "path", scope: inAction, field: list(&s.Paths, anyText), fallback: ".",
			usage: "`PATH` of a file or folder to check"},
		{name: "stdin-filename", scope: inCheck, field: text(&s.StdinFile), local: true,
			usage: "take standard input for the content of this `FILE`, as an editor would"},
		{name: "config", scope: everywhere, field: text(&s.ConfigFile),
			usage: "read settings from this `FILE` instead of " + DefaultFile + " at the root"},

		{name: "target", scope: discovering | inFile, field: list(&s.Targets, anyText),
			usage: "render exactly this `DIR`; discover and follow nothing"},
		{name: "include", scope: everywhere | inFile, field: list(&s.Include, checkGlob),
			usage: "take only the paths that match this `GLOB`"},
		{name: "exclude", scope: everywhere | inFile, field: list(&s.Exclude, checkGlob),
			usage: "leave out the paths that match this `GLOB`"},
		{name: "plain", scope: discovering | inFile, field: boolean(&s.Plain), fallback: "false",
			usage: "take each file as standalone manifests; render and follow nothing"},
		{name: "repo-url", scope: discovering | inFile, field: list(&s.RepoURLs, anyText),
			usage: "another `URL` by which Applications name this repository"},
		{name: "render-timeout", scope: discovering | inFile, field: timeout(&s.RenderTimeout), fallback: "60s",
			usage: "stop a render that takes longer than this `DURATION`"},

		{name: "kubernetes-version", scope: everywhere | inFile, field: version(&s.KubernetesVersion), fallback: schema.DefaultKubernetesVersion,
			usage: "the cluster's Kubernetes `VERSION`"},
		{name: "argocd-version", scope: everywhere | inFile, field: version(&s.ArgoCDVersion), fallback: schema.DefaultArgoCDVersion,
			usage: "the Argo CD `VERSION` whose CRDs are used"},
		{name: "gateway-api-version", scope: everywhere | inFile, field: version(&s.GatewayAPIVersion), fallback: schema.DefaultGatewayAPIVersion,
			usage: "the Gateway API `VERSION` whose CRDs are used"},
		{name: "flux-version", scope: everywhere | inFile, field: version(&s.FluxVersion), fallback: schema.DefaultFluxVersion,
			usage: "the Flux `VERSION` whose CRDs and defaults are used"},
		{name: "source", scope: everywhere | inFile, field: values(&s.Sources, anyText),
			usage: "`URL_OR_PATH` of more CRDs, or of a Swagger or OpenAPI document"},
		{name: "schema-location", scope: checking | inFile, field: values(&s.SchemaLocations, anyText),
			usage: "where to find JSON Schemas, as a `TEMPLATE` in kubeconform's syntax"},
		{name: "require-schemas", scope: checking | inFile, field: boolean(&s.RequireSchemas), fallback: "false",
			usage: "make a kind with no schema an error"},
		{name: "skip", scope: checking | inFile, field: kinds(&s.Skip),
			usage: "do not check this `KIND` or apiVersion/Kind"},
		{name: "reject", scope: checking | inFile, field: kinds(&s.Reject),
			usage: "make any use of this `KIND` or apiVersion/Kind an error"},

		// A file that chose its own base could hide every change, its own included.
		{name: "since", scope: inDiff | checking, field: text(&s.Since),
			usage: "check only what the change since this git `REF` can affect, and fail only on new findings"},
		{name: "diff", scope: checking | inFile, field: boolean(&s.Diff), fallback: "true",
			usage: "show what a change does to the clusters, in summaries and comments"},
		{name: "fail-on", scope: checking | inFile, field: choice(&s.FailOn, "error", "warning", "never"), fallback: "error",
			usage: "the lowest `SEVERITY` that fails the run"},
		{name: "format", scope: inDiff | checking | inFile, field: choice(&s.Format, "text", "json", "sarif", "junit", "markdown"), fallback: "text", local: true,
			usage: "the report's `FORMAT`"},
		{name: "notices", scope: checking, field: boolean(&s.Notices), fallback: "false", local: true,
			usage: "list each thing that was not checked with its line, in place of the table"},
		{name: "output", scope: inDiff | checking, field: text(&s.Output), local: true,
			usage: "write the report to this `FILE`"},

		{name: "proxy", scope: everywhere | inFile, field: values(&s.Proxies, fetch.CheckProxy),
			usage: "download through a proxy; a `SPEC` is PREFIX=REPLACEMENT, or a URL with {host} in its path"},
		{name: "proxy-token", scope: everywhere, field: text(&s.ProxyToken), local: true,
			usage: "bearer `TOKEN` for the proxy"},
		{name: "proxy-username", scope: everywhere, field: text(&s.ProxyUsername), local: true,
			usage: "user `NAME` for the proxy's basic authentication"},
		{name: "proxy-password", scope: everywhere, field: text(&s.ProxyPassword), local: true,
			usage: "`PASSWORD` for the proxy's basic authentication"},
		{name: "credentials", scope: everywhere, field: list(&s.Credentials, fetch.CheckCredentials), local: true, secret: true,
			usage: "sign in to a host of private charts or bases, with `HOST=USER:PASSWORD` or HOST=TOKEN"},
		{name: "ca-file", scope: everywhere, field: text(&s.CAFile), local: true,
			usage: "trust the PEM certificates in this `FILE` as well as the system's"},
		{name: "sha256", scope: everywhere | inFile, field: list(&s.Pins, checkPin),
			usage: "refuse a download whose digest differs from this `URL=SHA256`"},
		{name: "cache-dir", scope: everywhere, field: text(&s.CacheDir), local: true,
			usage: "keep downloads in this `DIR` instead of the user's cache folder"},
		{name: "offline", scope: everywhere | inFile, field: boolean(&s.Offline), fallback: "false",
			usage: "download nothing; use what the cache holds"},

		{name: "token", scope: inAction, field: text(&s.Token),
			usage: "`TOKEN` for the forge's API"},
		{name: "comment", scope: inAction, field: boolean(&s.Comment), fallback: "true",
			usage: "comment on the pull request"},
		{name: "comment-id", scope: inAction, field: text(&s.CommentID),
			usage: "`NAME` that keeps this step's comments apart from those of other kubevet steps"},
		{name: "only-new", scope: inAction, field: boolean(&s.OnlyNew), fallback: "true",
			usage: "on a pull request, compare with the base and fail only on new findings"},
	}
}

// settingsIn returns the rows of a scope, for their names and descriptions.
func settingsIn(where scope) []setting {
	return slices.DeleteFunc(new(Settings).table(), func(row setting) bool { return row.scope&where == 0 })
}

func namesIn(where scope) []string {
	var names []string
	for _, row := range settingsIn(where) {
		names = append(names, row.name)
	}
	return names
}
