name: kubevet
description: Check that a cluster will accept what a GitOps repository deploys, and point at the line behind each fault.
branding:
  icon: check-circle
  color: blue

# Written by `go test ./internal/config -update`. Defaults live in the binary,
# so that an input left out yields to KUBEVET_* variables and .kubevet.yaml.
inputs:
  path:
    description: "Path of a file or folder to check. One per line. Default: ."
  config:
    description: "Read settings from this file instead of .kubevet.yaml at the root."
  target:
    description: "Render exactly this folder; discover and follow nothing. One per line."
  include:
    description: "Take only the paths that match this glob. One per line."
  exclude:
    description: "Leave out the paths that match this glob. One per line."
  plain:
    description: "Take each file as standalone manifests; render and follow nothing. Default: false"
  repo-url:
    description: "Another URL by which Applications name this repository. One per line."
  render-timeout:
    description: "Stop a render that takes longer than this duration. Default: 60s"
  kubernetes-version:
    description: "The cluster's Kubernetes version. Default: v1.33.7"
  argocd-version:
    description: "The Argo CD version whose CRDs are used. Default: v3.3.2"
  gateway-api-version:
    description: "The Gateway API version whose CRDs are used. Default: v1.5.1"
  flux-version:
    description: "The Flux version whose CRDs and defaults are used. Default: v2.9.0"
  source:
    description: "URL or path of more CRDs, or of a Swagger or OpenAPI document. One per line."
  schema-location:
    description: "Where to find JSON Schemas, as a template in kubeconform's syntax. One per line."
  require-schemas:
    description: "Make a kind with no schema an error. Default: false"
  skip:
    description: "Do not check this kind or apiVersion/Kind. One per line."
  reject:
    description: "Make any use of this kind or apiVersion/Kind an error. One per line."
  since:
    description: "Check only what the change since this git ref can affect, and fail only on new findings."
  diff:
    description: "Show what a change does to the clusters, in summaries and comments. Default: true"
  fail-on:
    description: "The lowest severity that fails the run: error, warning or never. Default: error"
  format:
    description: "The report's format: text, json, sarif, junit or markdown. Default: text"
  notices:
    description: "List each thing that was not checked with its line, in place of the table. Default: false"
  output:
    description: "Write the report to this file."
  proxy:
    description: "Download through a proxy; a spec is PREFIX=REPLACEMENT, or a URL with {host} in its path. One per line."
  proxy-token:
    description: "Bearer token for the proxy."
  proxy-username:
    description: "User name for the proxy's basic authentication."
  proxy-password:
    description: "Password for the proxy's basic authentication."
  credentials:
    description: "Sign in to a host of private charts or bases, with HOST=USER:PASSWORD or HOST=TOKEN. One per line."
  ca-file:
    description: "Trust the PEM certificates in this file as well as the system's."
  sha256:
    description: "Refuse a download whose digest differs from this URL=SHA256. One per line."
  cache-dir:
    description: "Keep downloads in this folder instead of the user's cache folder."
  offline:
    description: "Download nothing; use what the cache holds. Default: false"
  token:
    description: "Token for the forge's API."
    default: ${{ github.token }}
  comment:
    description: "Comment on the pull request. Default: true"
  comment-id:
    description: "Name that keeps this step's comments apart from those of other kubevet steps."
  only-new:
    description: "On a pull request, compare with the base and fail only on new findings. Default: true"

outputs:
  errors:
    description: The number of errors.
  warnings:
    description: The number of warnings.
  resources:
    description: The number of resources checked, each once per target.
  report:
    description: The report file, for later steps.

runs:
  using: docker
  # A release names a prebuilt image here.
  image: Dockerfile
  args: [action]
