version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - revive
  settings:
    lll:
      line-length: 120
      tab-width: 1
    misspell:
      ignore-rules:
        - rela # ELF's relocations
  exclusions:
    generated: strict
    rules:
      - path: _test\.go$
        linters:
          - lll
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
