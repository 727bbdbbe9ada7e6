package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sparkledger"
	"sparkledger/internal/app/config"
	"sparkledger/internal/meter"
	"sparkledger/internal/period"
	"sparkledger/store"
)

// Checks is what a reader needs to know before trusting the report.
type Checks struct {
	YARN YARNComparison

	Placeholder Tally // priced at the placeholder rate
	WithoutLog  Tally // priced, but not diagnosed
	WithoutYARN Tally // estimated from the log alone
	Unfinished  Tally // charged up to the last event
	NoStatus    Tally // may or may not have failed
	Assumed     []Assumption
	Doubted     []Assumption
	Excluded    []Excluded
	Unassessed  []Unassessed
	// PartlyAssessed is the runs with a log that at least one rule could not judge.
	PartlyAssessed Tally

	// HasUnread says that logs of the report's clusters could not be read. Whose
	// they are is unknown, so the rest is in the fleet's report only.
	HasUnread bool
	Unread    []store.Fetch
	Sources   []Source
	Invoices  []Invoice
}

// A YARNComparison holds two independent measures of the same runs' memory.
type YARNComparison struct {
	Tally                   // the runs that have both a log and YARN's figure
	Logged, Counted float64 // MiB-seconds by the logs alone, and by the ResourceManager
}

// An Assumption is a figure that some runs' logs did not state, or that was implausible.
type Assumption struct {
	What string
	Tally
	Example string // the id of the most expensive run

	exampleCost float64
}

type assumptions map[string]*Assumption

func (all assumptions) add(run *Run, notes []string) {
	for _, what := range notes {
		if all[what] == nil {
			all[what] = &Assumption{What: what}
		}
		a := all[what]
		if a.add(run); run.Cost() >= a.exampleCost {
			a.Example, a.exampleCost = run.AppID, run.Cost()
		}
	}
}

func (all assumptions) sorted() (list []Assumption) {
	for _, what := range slices.Sorted(maps.Keys(all)) {
		list = append(list, *all[what])
	}
	return list
}

// Excluded is a run that the configuration leaves out of every total.
type Excluded struct {
	Cluster string  `json:"cluster"`
	AppID   string  `json:"app_id"`
	Attempt string  `json:"attempt"`
	Job     string  `json:"job"`
	Team    string  `json:"team"`
	Reason  string  `json:"reason"`
	Cost    float64 `json:"cost"`
}

// Unassessed is the runs that one rule could not judge for one reason.
type Unassessed struct {
	Rule, Reason, Setting string
	Tally
}

// A Source is the state of the crawls of one server or folder.
type Source struct {
	Cluster, Address string
	Crawls, Failures int // since the period began
	Read             int // applications, in those crawls
	Last             store.Crawl
	LastSuccess      time.Time // zero if there was none
}

// An Invoice is a configured invoice beside the cost that it should cover.
type Invoice struct {
	config.Invoice
	Attributed Usage
}

func (l *Ledger) checks(r *Report, clusters map[string]bool) Checks {
	var c Checks
	assumed, doubted, unassessed := assumptions{}, assumptions{}, map[[3]string]*Unassessed{}
	for _, run := range r.Runs {
		c.count(run)
		assumed.add(run, run.Charge.Assumed)
		doubted.add(run, run.Charge.Doubts)
		if !run.HasLog {
			continue // WithoutLog says it once for all rules
		}
		if len(run.NotAssessed) > 0 {
			c.PartlyAssessed.add(run)
		}
		for _, missing := range run.NotAssessed {
			key := [3]string{Label(missing.Rule, missing.Kind), missing.Reason, missing.Setting}
			if unassessed[key] == nil {
				unassessed[key] = &Unassessed{Rule: key[0], Reason: missing.Reason, Setting: missing.Setting}
			}
			unassessed[key].add(run)
		}
	}
	c.Assumed, c.Doubted = assumed.sorted(), doubted.sorted()
	c.Excluded = slices.DeleteFunc(slices.Clone(l.excluded), func(e Excluded) bool { return !r.includes(e.Team) })
	for _, key := range slices.SortedFunc(maps.Keys(unassessed), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		c.Unassessed = append(c.Unassessed, *unassessed[key])
	}
	unread := l.unreadIn(r.Period.Span, clusters)
	c.HasUnread = len(unread) > 0
	if r.Team == "" {
		c.Unread, c.Sources, c.Invoices = unread, l.sources(r.Period.Start), l.invoices(r)
	}
	return c
}

func (c *Checks) count(run *Run) {
	switch {
	case !run.HasLog:
		c.WithoutLog.add(run)
	case !run.Charge.Source.ByYARN():
		c.WithoutYARN.add(run)
		if !run.Complete {
			c.Unfinished.add(run)
		}
	}
	if run.Usage.hasPlaceholder() {
		c.Placeholder.add(run)
	}
	if run.Status == sparkledger.Unknown {
		c.NoStatus.add(run)
	}
	if run.Charge.Source == meter.FromYARNAndLog {
		c.YARN.add(run)
		c.YARN.Logged += run.Charge.LogMiBSeconds
		c.YARN.Counted += run.Charge.MiBSeconds
	}
}

// unreadIn lists the failed applications that may belong to the period. One that
// started just before it, or at a time that is unknown, may.
func (l *Ledger) unreadIn(span sparkledger.Span, clusters map[string]bool) (unread []store.Fetch) {
	span.Start = span.Start.Add(-24 * time.Hour)
	for _, fetch := range l.unread {
		undated := fetch.AppStart.IsZero() && !fetch.At.Before(span.Start)
		if clusters[fetch.Cluster] && (undated || span.Contains(fetch.AppStart) || l.periods[l.current].Kind == period.All) {
			unread = append(unread, fetch)
		}
	}
	return unread
}

// sources sums up the crawls of each source that is configured, or that was
// crawled since the given time.
func (l *Ledger) sources(since time.Time) []Source {
	var sources []Source
	index := map[[2]string]int{}
	for _, crawl := range l.crawls {
		key := [2]string{crawl.Cluster, crawl.Source}
		if _, ok := index[key]; !ok {
			index[key] = len(sources)
			sources = append(sources, Source{Cluster: crawl.Cluster, Address: crawl.Source})
		}
		source := &sources[index[key]]
		source.Last = crawl
		if crawl.Error == "" {
			source.LastSuccess = crawl.Start
		}
		if !crawl.Start.Before(since) {
			source.Crawls++
			source.Read += crawl.Read
			if crawl.Error != "" {
				source.Failures++
			}
		}
	}
	return slices.DeleteFunc(sources, func(s Source) bool { return s.Crawls == 0 && !l.clusters[s.Cluster].configured })
}

func (l *Ledger) invoices(r *Report) (invoices []Invoice) {
	for _, configured := range l.config.Invoices {
		if !configured.Covers(r.Period.Period) {
			continue
		}
		invoice := Invoice{Invoice: configured}
		for _, job := range r.Jobs {
			if cmp.Or(configured.Cluster, job.Cluster) == job.Cluster {
				invoice.Attributed.add(job.Usage...)
			}
		}
		invoices = append(invoices, invoice)
	}
	return invoices
}
