#!/bin/sh
# Makes the pictures in docs/images from the demo. Needs LibreOffice, poppler-utils,
# ImageMagick, and the Carlito font, which has Calibri's widths.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

go run ./examples/demo >/dev/null
go run ./cmd/report --config demo/sparkledger.toml --db demo/sparkledger.db --out "$work" >/dev/null
soffice "-env:UserInstallation=file://$work/profile" --headless --convert-to pdf --outdir "$work" "$work"/*/fleet.xlsx >/dev/null

# picture PAGE NAME draws one printed page, without its footer and margins.
picture() {
	pdftoppm -f "$1" -l "$1" -scale-to 2000 -singlefile -png "$work/fleet.pdf" "$work/$2"
	convert "$work/$2.png" -gravity south -chop 0x6% -trim +repage -bordercolor white -border 24 \
		+dither -colors 128 -strip "docs/images/$2.png"
}

mkdir -p docs/images
picture 1 summary
picture 2 actions
