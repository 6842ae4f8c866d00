version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - revive
  settings:
    misspell:
      ignore-rules:
        - rela # ELF's relocations
  exclusions:
    generated: strict
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
