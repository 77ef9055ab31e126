- id: neon-soul-verify
  name: SOUL.md follows from the memory
  entry: neon-soul verify --staged
  args: [--workspace, .]
  language: system
  pass_filenames: false
  always_run: true
