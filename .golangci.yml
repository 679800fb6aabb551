version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, lll, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll:
      tab-width: 4
    misspell:
      ignore-rules: [mosquitto]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - linters: [lll]
        path-except: ^(compiler|firmware|runtime/rollout|targets)/
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
