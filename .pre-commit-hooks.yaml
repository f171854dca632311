- id: kubevet
  name: kubevet
  description: Check that a cluster will accept what this commit changes.
  language: golang
  # kubevet works out the targets itself. It takes the file names only to tell a commit from --all-files.
  entry: kubevet check --pre-commit
  args: [--since, HEAD]
  require_serial: true
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
