#!/bin/sh
# Fails if the public packages break code that was written for a release.
#
#   scripts/apidiff.sh [COMMIT]
#
# Only a declaration that held an internal type is exempt, since no other module could use it.
set -eu
cd "$(dirname "$0")/.."

released=${1:-2a34d17}
apidiff=golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
	echo "apidiff: this clone lacks commit $released; if it is shallow, run git fetch --unshallow" >&2
	exit 2
fi
mkdir "$work/released"
git archive "$released" | tar -x -C "$work/released"
GOBIN=$work go install "$apidiff"

module=$(go list -m)
(cd "$work/released" && "$work/apidiff" -m -w "$work/old.api" "$module")
"$work/apidiff" -m -w "$work/new.api" "$module"
# It exits with 0 whatever it finds, and names each internal package that it passes over.
"$work/apidiff" -m -incompatible "$work/old.api" "$work/new.api" >"$work/changes" 2>"$work/errors" || {
	cat "$work/errors" >&2
	exit 2
}

# What follows "changed from", up to " to ", is the released type.
if awk -v internal="$module/internal/" '
	{ was = $0; if (!sub(/^.*: changed from /, "", was)) was = ""; sub(/ to .*$/, "", was) }
	/^- / && !index(was, internal) { print; broken = 1 }
	END { exit broken }' "$work/changes"; then
	echo "apidiff: compatible with $released"
else
	echo "apidiff: the changes above break code written for $released" >&2
	exit 1
fi
