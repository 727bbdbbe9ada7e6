package templates

import (
	"cmp"
	"fmt"
	"slices"

	"sparkledger/internal/app/config"
	"sparkledger/internal/app/report"
	"sparkledger/internal/base/sheet"
)

type rate = *config.Rate

func isInstance(r rate) bool { return r.InstanceHour != nil }

func input(value float64) sheet.Cell { return sheet.Cell{Value: value, Style: inputStyle} }

func (b *workbook) rates() {
	noInstances := !slices.ContainsFunc(b.Rates, isInstance)
	ofInstance := func(key, header, format string, value func(rate) float64) sheet.Column[rate] {
		return sheet.Column[rate]{Key: key, Header: header, Format: format, Omit: noInstances, Cell: func(_ int, r rate) sheet.Cell {
			if !isInstance(r) {
				return sheet.Cell{}
			}
			return input(value(r))
		}}
	}
	table := newTable(b.Rates, []sheet.Column[rate]{
		{Key: "no", Header: "No.", Format: plain, Cell: func(i int, _ rate) sheet.Cell { return number(i + 1) }},
		{Header: "Cluster", Total: &sheet.Cell{Value: "Total"}, Cell: func(_ int, r rate) sheet.Cell { return text(cmp.Or(r.Cluster, "any")) }},
		{Header: "In force from", Format: date, Cell: b.rateStart},
		{Header: "Source", Cell: func(_ int, r rate) sheet.Cell { return text(cmp.Or(r.Source, "not stated")) }},
		{Key: "core", Header: b.inCurrency("Core-hour"), Name: "CoreRates", Format: price, Cell: coreRate},
		{Key: "gib", Header: b.inCurrency("GiB-hour"), Name: "GiBRates", Format: price, Cell: gibRate},
		{Key: "coreHours", Header: "Core-hours", Format: b.hours, Sum: true,
			Cell: func(_ int, r rate) sheet.Cell { return formula(b.hoursAt(r).Core, "SUMIFS(RunCoreHours,RunRate,{no})") }},
		{Key: "gibHours", Header: "GiB-hours", Format: b.hours, Sum: true,
			Cell: func(_ int, r rate) sheet.Cell { return formula(b.hoursAt(r).GiB, "SUMIFS(RunGiBHours,RunRate,{no})") }},
		{Header: b.inCurrency("Cost"), Name: "RateCost", Format: b.money, Sum: true,
			Cell: func(_ int, r rate) sheet.Cell {
				return bold(formula(b.hoursAt(r).Cost(), "{coreHours}*{core}+{gibHours}*{gib}"))
			}},
		{Header: "Instance", Omit: noInstances, Cell: func(_ int, r rate) sheet.Cell { return text(r.Instance) }},
		ofInstance("price", b.inCurrency("Instance-hour"), "0.0000", func(r rate) float64 { return *r.InstanceHour }),
		ofInstance("spot", "Spot discount", "0%", func(r rate) float64 { return r.SpotDiscount }),
		ofInstance("fee", b.inCurrency("Fee an hour"), "0.0000", func(r rate) float64 { return r.FeeHour }),
		ofInstance("cores", "Cores", "General", func(r rate) float64 { return r.Cores }),
		ofInstance("memory", "GiB", "General", func(r rate) float64 { return r.GiB }),
		ofInstance("ratio", "Core to GiB price ratio", "0.00", func(r rate) float64 { return *r.Ratio }),
	})
	note := "Edit a blue figure to reprice this workbook; to keep the change, make it in the configuration. " +
		"Each hour is priced at the rate then in force. A rate without hours here prices earlier periods on Trend."
	if !noInstances {
		note += " An instance's price after the spot discount, plus the fee, is split so that a core costs the ratio times a GiB."
	}
	// The table has no filter, since Runs finds a rate by its position.
	s := b.open("Rates", "Rates", note, columnsFrozen(table.Widths(), 2))
	defer s.Close()
	table.Write(s, false, message("No rate was used, since there are no runs to price."))
	s.AcceptAmounts(table.Cells("core", "gib"))
	if !noInstances {
		s.AcceptAmounts(table.Cells("price", "ratio"))
	}
	for i := range b.Rates {
		row, core, gib := headerRow+1+i, table.Number("core"), table.Number("gib")
		b.book.Name(fmt.Sprintf("CoreRate_%d", i+1), sheet.Area("Rates", core, row, core, row))
		b.book.Name(fmt.Sprintf("GiBRate_%d", i+1), sheet.Area("Rates", gib, row, gib, row))
	}
}

func (b *workbook) rateStart(_ int, r rate) sheet.Cell {
	if r.Start().IsZero() {
		return remark("the start")
	}
	return b.moment(r.Start())
}

func coreRate(_ int, r rate) sheet.Cell {
	if isInstance(r) {
		return formula(r.Price().CoreHour, "{gib}*{ratio}")
	}
	return input(r.Price().CoreHour)
}

func gibRate(_ int, r rate) sheet.Cell {
	if isInstance(r) {
		return formula(r.Price().GiBHour, "({price}*(1-{spot})+{fee})/({cores}*{ratio}+{memory})")
	}
	return input(r.Price().GiBHour)
}

func (b *workbook) hoursAt(r rate) report.Hours {
	for _, hours := range b.Total.Usage {
		if hours.Rate == r {
			return hours
		}
	}
	return report.Hours{Rate: r}
}
