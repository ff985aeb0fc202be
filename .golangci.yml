version: "2"

run:
  build-tags: [e2e]
  timeout: 15m

linters:
  default: none
  enable:
    - bodyclose
    - errcheck
    - errorlint
    - gocritic
    - govet
    - ineffassign
    - misspell
    - nilerr
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
  settings:
    revive:
      enable-default-rules: true
  exclusions:
    # Errors of Close, Flush, os.Remove and the Print family.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
