package templates

import (
	"cmp"
	"slices"

	"sparkledger/internal/app/config"
	"sparkledger/internal/app/report"
	"sparkledger/internal/base/sheet"
)

func (b *workbook) teams() {
	type team = *report.Team
	teams := b.Teams
	if b.Period.State == report.NoData {
		teams = nil
	}
	uncompared := b.Previous == nil
	noBudgets := !slices.ContainsFunc(teams, func(t team) bool { return t.Budget != nil })
	before := b.Before.Cost()
	table := newTable(teams, []sheet.Column[team]{
		{Key: "no", Header: "No.", Format: plain, Cell: func(i int, _ team) sheet.Cell { return number(i + 1) }},
		{Header: "Team", Total: &sheet.Cell{Value: "Total"}, Cell: func(_ int, t team) sheet.Cell { return text(t.Name) }},
		{Header: "Cost centre", Cell: func(_ int, t team) sheet.Cell { return text(t.CostCentre) }},
		{Header: "Runs", Format: count, Sum: true, Cell: func(_ int, t team) sheet.Cell { return number(t.Runs) }},
		{Header: "Core-hours", Format: b.hours, Sum: true, Cell: func(_ int, t team) sheet.Cell {
			core, _ := t.Usage.Hours()
			return formula(core, "SUMIFS(RunCoreHours,RunTeam,{no})")
		}},
		{Header: "GiB-hours", Format: b.hours, Sum: true, Cell: func(_ int, t team) sheet.Cell {
			_, gib := t.Usage.Hours()
			return formula(gib, "SUMIFS(RunGiBHours,RunTeam,{no})")
		}},
		{Key: "cost", Header: b.inCurrency("Cost"), Name: "TeamCost", Format: b.money, Sum: true, Cell: func(_ int, t team) sheet.Cell {
			return bold(formula(t.Cost(), "SUMIFS(RunCost,RunTeam,{no})"))
		}},
		{Header: "Share", Format: percent, Sum: true, Omit: b.Team != "", Cell: func(_ int, t team) sheet.Cell {
			return ratio(t.Cost(), b.Total.Cost(), "{cost}", "{total cost}", "none")
		}},
		{Key: "before", Header: b.inCurrency(capital(noun(b.Report)) + " before"), Name: "TeamBefore", Format: b.money, Sum: true, Omit: uncompared,
			Cell: func(_ int, t team) sheet.Cell { return b.priced(t.Before...) }},
		{Key: "change", Header: b.inCurrency("Change"), Format: b.moneyChange, Sum: true, Omit: uncompared,
			Cell: func(_ int, t team) sheet.Cell { return formula(t.Cost()-t.Before.Cost(), "{cost}-{before}") }},
		{Header: "Change (%)", Format: percentChange, Omit: uncompared,
			Total: new(ratio(b.Total.Cost()-before, before, "{change}", "{before}", "n/a")),
			Cell: func(_ int, t team) sheet.Cell {
				return ratio(t.Cost()-t.Before.Cost(), t.Before.Cost(), "{change}", "{before}", "n/a")
			}},
		{Header: b.inCurrency("Failed runs"), Format: b.money, Sum: true,
			Cell: func(_ int, t team) sheet.Cell { return failedCost(t.Failed.Cost(), "RunTeam") }},
		{Header: b.inCurrency("Possible saving"), Format: b.money, Sum: true,
			Cell: func(_ int, t team) sheet.Cell { return possibleSaving(&t.Tally, "RunTeam") }},
		{Key: "budget", Header: b.inCurrency("Budget"), Format: b.money, Sum: true, Omit: noBudgets, Cell: budgetCell},
		{Key: "used", Header: "Budget used", Format: "0%", Omit: noBudgets, Cell: b.budgetUsed},
	})
	note := "Failed runs are part of the cost."
	if !noBudgets {
		note += " The budget is the monthly one, shared out by day."
	}
	s := b.open("Teams", "Cost by team", note+b.comparisonNote(), columnsFrozen(table.Widths(), 2))
	defer s.Close()
	table.Write(s, true, b.noRuns())
	if !noBudgets {
		first := sheet.Ref(table.Number("used"), headerRow+1)
		s.Highlight(table.Cells("used", "used"), "AND(ISNUMBER("+first+"),"+first+">1)", red)
	}
	b.unassignedUsers(s, table.Number("cost"))
}

func bold(cell sheet.Cell) sheet.Cell {
	cell.Style.Bold = true
	return cell
}

func (b *workbook) comparisonNote() string {
	if b.Previous == nil {
		return " No change is shown, because " + notCompared(b.Report) + "."
	}
	return " The " + noun(b.Report) + " before is " + b.Previous.Dates() + "."
}

func budgetCell(_ int, t *report.Team) sheet.Cell {
	if t.Budget == nil {
		return remark("none")
	}
	return number(*t.Budget)
}

func (b *workbook) budgetUsed(_ int, t *report.Team) sheet.Cell {
	switch {
	case t.Budget == nil:
		return sheet.Cell{}
	case b.Period.State != report.Whole:
		return remark("partial")
	default:
		return ratio(t.Cost(), *t.Budget, "{cost}", "{budget}", "n/a")
	}
}

// unassignedUsers lists its figures under those of the main table.
func (b *workbook) unassignedUsers(s *sheet.Sheet, costColumn int) {
	if len(b.Unassigned) == 0 {
		return
	}
	section(s, "Largest users in "+config.Unassigned)
	s.Line(sheet.Cell{Value: "No [[team]] rule of the configuration matches these runs.", Style: noteStyle})
	nameSpan := costColumn - 4
	s.Row(styled(text("User"), lightHeader, "", nameSpan), styled(text("Runs"), lightHeader, plain, 1),
		styled(text("Core-hours"), lightHeader, plain, 1), styled(text("GiB-hours"), lightHeader, plain, 1),
		styled(text(b.inCurrency("Cost")), lightHeader, plain, 1))
	for _, user := range b.Unassigned {
		core, gib := user.Usage.Hours()
		s.Row(styled(text(cmp.Or(user.Name, "(unknown)")), bodyStyle, "", nameSpan), styled(number(user.Runs), bodyStyle, count, 1),
			styled(number(core), bodyStyle, b.hours, 1), styled(number(gib), bodyStyle, b.hours, 1),
			styled(b.priced(user.Usage...), bodyStyle, b.money, 1))
	}
}
