version: "2"
run:
  build-tags: [lab, bench]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, rowserrcheck, unconvert, unparam]
  settings:
    # The floors of docs/architecture.md. Each may import the packages that it lists, and no other of this module.
    depguard:
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow: [sparkledger/internal/base]
          deny: &upper [{pkg: sparkledger, desc: it lies on a higher floor}]
        knowledge:
          files: ["**/internal/{failure,sparkconf,platform,jobname,focus,source}/**", "!$test"]
          list-mode: lax
          allow: [sparkledger/internal/base, sparkledger/internal/sparkconf, sparkledger/internal/source]
          deny: *upper
        quantities:
          files: ["**/internal/{meter,simulate,sqlplan,period,pricing}/**", "!$test"]
          list-mode: lax
          allow:
            - sparkledger$
            - sparkledger/internal/base
            - sparkledger/internal/meter
            - sparkledger/internal/platform
            - sparkledger/internal/sparkconf
          deny: *upper
        reading:
          files: ["**/history/**", "**/store/*.go", "!$test"]
          deny:
            - &app {pkg: sparkledger/internal/app, desc: it lies on a higher floor}
            - &templates {pkg: sparkledger/templates, desc: it lies on a higher floor}
            - {pkg: sparkledger/internal/analysis, desc: nothing is judged before the report}
            - {pkg: sparkledger/internal/pricing, desc: nothing is priced before the report}
            - {pkg: sparkledger/rules, desc: nothing is judged before the report}
            - &store {pkg: sparkledger/store, desc: only the commands' own packages open the database}
        storing:
          files: ["**/store/*.go", "!$test"]
          deny:
            - &history {pkg: sparkledger/history, desc: only crawl reads logs}
        judging:
          files: ["**/rules/*.go", "**/internal/{analysis,tuning}/**", "!$test"]
          deny: [*app, *templates, *store, *history, {pkg: os, desc: a rule is a pure function}]
        showing:
          files: ["**/templates/**", "!$test"]
          deny: [*store, *history]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
