- id: fixdeck-check
  name: fixdeck check
  description: Fails on a finding that fixdeck.baseline does not hold
  entry: fixdeck scan --check --worktree --no-extras --format text
  language: rust
  pass_filenames: false
  always_run: true
- id: fixdeck-audit
  name: fixdeck audit
  description: Fails if the commit brings a finding, hides one, or weakens a test
  entry: fixdeck audit HEAD --format text
  language: rust
  pass_filenames: false
  always_run: true
