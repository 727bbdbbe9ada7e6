version: "2"
run:
  build-tags: [lab, bench]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, rowserrcheck, unconvert, unparam]
  settings:
    # The compiler forbids cycles; these keep the lower layers from knowing each other.
    depguard:
      rules:
        pure:
          files: ["**/rules/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, sparkledger$]
        store:
          files: ["**/store/*.go", "!$test"]
          deny:
            - pkg: sparkledger/
              desc: the store knows only the root package
        clients:
          files: ["**/history/**", "!$test"]
          list-mode: lax
          allow: [sparkledger/history, sparkledger/internal/base/remote, sparkledger/internal/base/scrub]
          deny:
            - pkg: sparkledger/
              desc: a client knows only the root package and its plumbing
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
