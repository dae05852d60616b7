---
version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, lll, misspell, modernize, nilerr, nolintlint, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Go cannot break a struct tag, and ours hold each argument's page in ansible-doc.
      - linters: [lll]
        source: '`(arg|json):".*doc:"'
  settings:
    lll:
      line-length: 120
      tab-width: 2
    modernize:
      disable: [stringsbuilder]  # it flags loops of three short lines too
    staticcheck:
      # ST1005: errors here are sentences for operators, and may begin with a name such as "Node".
      checks: [all, -ST1005, -ST1000, -ST1003, -ST1020, -ST1021, -ST1022]
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
