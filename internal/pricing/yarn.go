package pricing

import (
	"slices"
	"time"

	"sparkledger"
)

// launchAndTeardown bounds how long before and after its log an ordinary
// application holds containers. Time beyond it is a part that no log covers.
const launchAndTeardown = 5 * time.Minute

// accounts reports whether the ResourceManager's figure covers the logs. It
// does not if the application was last seen running before they end.
func accounts(record sparkledger.Record) bool {
	app := record.YARN
	if app == nil || app.MiBSeconds <= 0 {
		return false
	}
	return app.Finished || !app.End.Before(record.Runs[len(record.Runs)-1].End)
}

// followYARN shares the ResourceManager's memory-seconds among attempts and
// periods in proportion to what the logs show. Where YARN went on long after the
// last logged event, the difference is charged to that later time instead. That
// happens after a complete log too: a later attempt may have left none.
func followYARN(record sparkledger.Record, charges []Charge, logged Charge, period sparkledger.Span) []Charge {
	app, last := record.YARN, record.Runs[len(record.Runs)-1]
	if logged.MiBSeconds == 0 {
		return withRun(yarnOnly(app, period), last)
	}
	billed := float64(app.MiBSeconds)
	unlogged := sparkledger.Span{Start: heldSpan(last).End, End: app.End}
	shared := billed
	if unlogged.Duration() > launchAndTeardown {
		shared = min(billed, logged.MiBSeconds)
	}
	for i := range charges {
		charges[i].Source = FromYARNAndLog
		charges[i].MiBSeconds *= shared / logged.MiBSeconds
	}
	if shared == billed || unlogged.Clip(period).Duration() == 0 {
		return charges
	}

	if len(charges) == 0 || charges[len(charges)-1].Run != last {
		charges = append(charges, Charge{Run: last, Span: unlogged.Clip(period), Source: FromYARNAndLog})
	}
	c, mibSeconds := &charges[len(charges)-1], (billed-shared)*shareIn(unlogged, period)
	c.Span.End = unlogged.Clip(period).End
	c.MiBSeconds += mibSeconds
	// Cores are taken to go on in their logged proportion to memory.
	c.CoreSeconds += mibSeconds * logged.CoreSeconds / logged.MiBSeconds
	c.Assumed = append(slices.Clip(c.Assumed), "cores after the last logged event")
	return charges
}

// yarnOnly spreads an application's totals evenly over its time.
func yarnOnly(app *sparkledger.Application, period sparkledger.Span) []Charge {
	if app == nil || !overlaps(app.Span(), period) {
		return nil
	}
	share := shareIn(app.Span(), period)
	return []Charge{{
		Span:        app.Span().Clip(period),
		Source:      FromYARN,
		CoreSeconds: share * float64(app.VcoreSeconds),
		MiBSeconds:  share * float64(app.MiBSeconds),
		Assumed:     []string{"YARN's vcores as cores"},
	}}
}

func withRun(charges []Charge, run *sparkledger.Run) []Charge {
	for i := range charges {
		charges[i].Run = run
	}
	return charges
}

// shareIn is the part of span that lies in a period which it overlaps.
func shareIn(span, period sparkledger.Span) float64 {
	if span.Duration() == 0 {
		return 1
	}
	return span.Clip(period).Duration().Seconds() / span.Duration().Seconds()
}
