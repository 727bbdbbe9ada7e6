package report

import (
	"slices"

	"sparkledger/internal/app/config"
)

// Hours is capacity held under one rate.
type Hours struct {
	Rate      *config.Rate
	Core, GiB float64
}

func hoursOf(rate *config.Rate, coreSeconds, mibSeconds float64) Hours {
	return Hours{rate, coreSeconds / 3600, mibSeconds / 1024 / 3600}
}

// Cost prices the hours.
func (h Hours) Cost() float64 {
	price := h.Rate.Price()
	return h.Core*price.CoreHour + h.GiB*price.GiBHour
}

// Times scales the hours.
func (h Hours) Times(factor float64) Hours { return Hours{h.Rate, h.Core * factor, h.GiB * factor} }

// plus adds hours under the same rate.
func (h Hours) plus(more Hours) Hours { return Hours{more.Rate, h.Core + more.Core, h.GiB + more.GiB} }

// Usage is an amount of money, kept as the hours under each rate so that a
// workbook can price it again when a rate is edited.
type Usage []Hours

func (u *Usage) add(hours ...Hours) {
	for _, h := range hours {
		if i := slices.IndexFunc(*u, func(sum Hours) bool { return sum.Rate == h.Rate }); i >= 0 {
			(*u)[i] = (*u)[i].plus(h)
		} else {
			*u = append(*u, h)
		}
	}
}

func (u Usage) times(factor float64) Usage {
	scaled := make(Usage, len(u))
	for i, h := range u {
		scaled[i] = h.Times(factor)
	}
	return scaled
}

func (u Usage) hasPlaceholder() bool {
	return slices.ContainsFunc(u, func(h Hours) bool { return h.Rate.IsPlaceholder() })
}

// Cost prices the usage.
func (u Usage) Cost() (cost float64) {
	for _, h := range u {
		cost += h.Cost()
	}
	return cost
}

// Hours adds up the quantities under all rates.
func (u Usage) Hours() (core, gib float64) {
	for _, h := range u {
		core += h.Core
		gib += h.GiB
	}
	return core, gib
}

// A Tally adds up runs.
type Tally struct {
	Runs   int
	Logged int // runs that have a log to diagnose
	Usage  Usage
	Failed Usage // of failed and killed runs
	Saving Usage // of open findings
}

// Cost is the cost of all the runs.
func (t *Tally) Cost() float64 { return t.Usage.Cost() }

// SavingUnknown reports whether nothing was found only because no run has a log.
func (t *Tally) SavingUnknown() bool { return t.Runs > 0 && t.Logged == 0 && t.Saving.Cost() == 0 }

func (t *Tally) add(run *Run) {
	t.Runs++
	if run.HasLog {
		t.Logged++
	}
	t.Usage.add(run.Usage...)
	if run.Status.IsFailure() {
		t.Failed.add(run.Usage...)
	}
	if share := run.OpenShare(); share > 0 {
		t.Saving.add(run.Usage.times(share)...)
	}
}
