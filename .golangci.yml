version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, revive, unparam]
  exclusions:
    # Closing what was only read, and printing, have no error worth handling.
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
