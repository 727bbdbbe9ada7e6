package sheet

import "github.com/xuri/excelize/v2"

// A Chart is a native chart of stacked columns.
type Chart struct {
	Title      string
	Categories string // an Area
	Series     []Series
	Format     string // of the value axis
	Legend     bool
	// Columns is how many of the sheet's columns it covers, and Height is in pixels.
	Columns, Height int
}

// A Series is one layer of a chart. Name and Values are Areas.
type Series struct{ Name, Values, Colour string }

// Chart places a chart with its corner at a column of the next row.
func (s *Sheet) Chart(col int, c Chart) {
	const pixelsPerDigit, inset = 8, 10 // as excelize reckons when it anchors a chart
	axisFont := excelize.Font{Family: "Calibri", Size: 9, Color: "52606D"}
	chart := &excelize.Chart{
		Type:      excelize.ColStacked,
		Dimension: excelize.ChartDimension{Width: uint(s.width(col-1, c.Columns)*pixelsPerDigit - inset), Height: uint(c.Height)},
		Format:    excelize.GraphicOptions{AltText: c.Title, OffsetX: inset / 2, OffsetY: 2, PrintObject: new(true), Positioning: "oneCell"},
		Title: excelize.ChartTitle{Paragraph: []excelize.RichTextRun{
			{Text: c.Title, Font: &excelize.Font{Family: "Calibri", Size: 10, Bold: true, Color: "1F2933"}},
		}},
		Legend:     excelize.ChartLegend{Position: "none", Font: &axisFont},
		XAxis:      excelize.ChartAxis{Font: axisFont},
		YAxis:      excelize.ChartAxis{Font: axisFont, MajorGridLines: true, Minimum: new(0.0), NumFmt: excelize.ChartNumFmt{CustomNumFmt: c.Format}},
		Border:     excelize.LineOptions{Type: excelize.LineNone},
		VaryColors: new(false), GapWidth: new(uint(50)), ShowBlanksAs: "gap",
	}
	if c.Legend {
		chart.Legend.Position = "bottom"
	}
	for _, series := range c.Series {
		chart.Series = append(chart.Series, excelize.ChartSeries{
			Name: series.Name, Categories: c.Categories, Values: series.Values, Fill: solid(series.Colour),
		})
	}
	s.book.check(s.book.file.AddChart(s.name, Ref(col, s.Next()), chart))
}
