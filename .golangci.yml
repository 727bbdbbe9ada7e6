version: "2"
run:
  build-tags: [lab, bench]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, revive, rowserrcheck, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
