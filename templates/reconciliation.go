package templates

import (
	"math"

	"sparkledger/internal/app/report"
	"sparkledger/internal/base/sheet"
)

// The results of a reconciliation.
const (
	agrees  = "Agrees"
	differs = "DIFFERS"
)

// tolerance is relative, and leaves room only for rounding in the last digits.
const tolerance = 1e-6

// A reconciliation is two figures that were reached by different routes and must be equal.
type reconciliation struct {
	name, meaning string
	figure, other sheet.Cell
	format        string
}

func (t reconciliation) difference() float64 {
	return t.figure.Value.(float64) - t.other.Value.(float64)
}

func (t reconciliation) agrees() bool {
	return math.Abs(t.difference()) <= tolerance*math.Abs(t.other.Value.(float64))
}

func (b *workbook) reconciliations() []reconciliation {
	if b.Total.Runs == 0 {
		return nil
	}
	var byTeam, byJob float64
	for _, team := range b.Teams {
		byTeam += team.Cost()
	}
	for _, job := range b.Jobs {
		byJob += job.Cost()
	}
	runs := formula(b.Total.Cost(), "SUM(RunCost)")
	core, _ := b.Total.Usage.Hours()
	actions := formula(report.SavingOf(b.Actions).Cost(), "SUM(ActionSaving)")
	if smaller := b.smallerSaving(); smaller.Formula != "" {
		actions = formula(actions.Value.(float64)+smaller.Value.(float64), "%s+%s", actions.Formula, smaller.Formula)
	}
	list := []reconciliation{
		{b.inCurrency("Teams against Runs"), "Each run is in exactly one team.", formula(byTeam, "SUM(TeamCost)"), runs, b.money},
		{b.inCurrency("Jobs against Runs"), "Each run is in exactly one job.", formula(byJob, "SUM(JobCost)"), runs, b.money},
		{b.inCurrency("Rates against Runs"), "All hours times their rates give the same as the runs one by one.",
			formula(b.Total.Cost(), "SUM(RateCost)"), runs, b.money},
	}
	if b.endsWithPeriod() {
		last := trendFirst + len(b.Trend) - 1
		list = append(list, reconciliation{b.inCurrency("Trend against Runs"), "The trend's last column is this " + noun(b.Report) + ".",
			formula(b.trendTotals()[len(b.Trend)-1], "%s", sheet.Area("Trend", last, trendTotalRow, last, trendTotalRow)), runs, b.money})
	}
	list = append(list,
		reconciliation{b.inCurrency("Actions against Runs"), "The actions and the findings below the minimum make up the possible saving.",
			actions, formula(b.Total.Saving.Cost(), "SUM(RunSaving)"), b.money},
		reconciliation{"Runs against the database (core-hours)", "No row of Runs was changed or removed since the workbook was written.",
			formula(core, "SUM(RunCoreHours)"), number(core), b.hours})
	return list
}

func (b *workbook) writeReconciliations(s *sheet.Sheet) {
	section(s, "Totals")
	list, first := b.reconciliations(), s.Next()+1
	if len(list) == 0 {
		b.book.Name("CheckResults", sheet.Area("Checks", 2, s.Next(), 2, s.Next()))
		s.Line(message("There are no runs to add up."))
		return
	}
	checkHeader(s, "Check", "Result", "Figure", "Against", "Difference", "What it shows")
	for _, t := range list {
		figure, other := sheet.Ref(3, s.Next()), sheet.Ref(4, s.Next())
		result := formula(differs, `IF(ABS(%s-%s)<=%s*ABS(%[2]s),"%[4]s","%s")`, figure, other, literal(tolerance), agrees, differs)
		if t.agrees() {
			result.Value = agrees
		}
		result.Style.Colour = green
		checkRow(s, text(t.name), result, formatted(t.figure, t.format), formatted(t.other, t.format),
			formatted(formula(math.Round(t.difference()*1e4)/1e4, "ROUND(%s-%s,4)", figure, other), t.format), prose(t.meaning))
	}
	b.book.Name("CheckResults", sheet.Area("Checks", 2, first, 2, s.Next()-1))
	s.Highlight(sheet.Ref(2, first)+":"+sheet.Ref(2, s.Next()-1), sheet.Ref(2, first)+`<>"`+agrees+`"`, red)
}
