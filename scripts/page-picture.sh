#!/bin/sh
# Makes docs/images/page.png: the first four parts of a real run's page, set in two
# columns. Needs Chromium and the Inter font.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

app=application_1798282700288_0009
cat >"$work/sparkledger.toml" <<'TOML'
rate = [{core_hour = 0.05, gib_hour = 0.005}]
team = [{name = "Purchasing", jobs = ["supplier_revenue"]}]
TOML
go run ./cmd/crawl --db "$work/page.db" "cmd/report/testdata/join/$app.zstd" >/dev/null
go run ./cmd/report --db "$work/page.db" --config "$work/sparkledger.toml" --out "$work" --app $app >/dev/null

columns='main { max-width: none; } article { columns: 2; gap: 28px; } .timeline { break-before: column; } .timeline h3 { margin-top: 0; }
.pair > .card { flex-basis: 300px; } .sizing, footer { display: none; }'
printf '<style>%s</style>' "$columns" >>"$work/runs/$app.html"
[ "$(id -u)" = 0 ] && set -- --no-sandbox # it does not start as root otherwise
chromium "$@" --headless --disable-gpu --disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' \
	--user-data-dir="$work/profile" --hide-scrollbars --window-size=1700,1000 --screenshot="$PWD/docs/images/page.png" "file://$work/runs/$app.html" 2>/dev/null
