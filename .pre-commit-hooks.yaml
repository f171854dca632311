- id: kubevet
  name: kubevet
  description: Check that a cluster will accept what this commit changes.
  language: golang
  # A changed patch means nothing alone, so kubevet works out the targets itself.
  entry: kubevet check
  args: [--since, HEAD]
  pass_filenames: false
  always_run: true
