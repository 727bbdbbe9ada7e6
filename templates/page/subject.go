package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sparkledger/internal/app/inspect"
	"sparkledger/internal/app/report"
	"sparkledger/internal/base/words"
	"sparkledger/internal/sparkconf"
	"sparkledger/internal/sqlplan"
	"sparkledger/templates/internal/phrase"
)

const (
	mostQueries = 8
	// mostOfAKind is how many plans, and how many stages' task times, one subject shows.
	mostOfAKind = 3
)

// A subject is a run or a job in words, for the page and the terminal alike.
type subject struct {
	Alone              bool // it is what the page is about, and not one of a team's jobs
	Anchor, Name, Kind string
	About              []string
	Figures            []figure
	WhatIf             *whatIf
	Actions            []action
	NoActions          string
	NotAssessed        []string

	Command  string // that gives the details which are left out
	Shown    string // names a job's run that is shown in detail
	Lack     string
	Spending *spending
	Timeline *drawing
	Plans    []*plan
	Memory   *memory
	Tasks    []*drawing
	Curve    *drawing
	Trail    *drawing
}

type figure struct {
	Label, Value, Unit, Note string
	Good                     bool
}

type action struct {
	Rank                         int
	Title, Rule, State           string
	Saving, SavingNote           string
	Place, Evidence, Advice      string
	Lines                        []string
	Needs, Method, Doubt, Source string
	Link, PlanAnchor             string
}

// Paste gives each setting a line that a shell continues on the next.
func (a action) Paste() string { return strings.Join(a.Lines, " \\\n") }

type spending struct {
	Parts, Queries []portion
	Note           string
}

// A portion is a part of a run's cost. From and Width are in percent.
type portion struct {
	Class, Name, Note, Cost, Share string
	From, Width                    percent
}

func subjectOf(r *report.Report, s *inspect.Subject) *subject {
	v := &subject{Anchor: Anchor(s.Job), Name: name(s.Job.Name), Kind: "Job"}
	money, first := moneyFor(r, s.Cost), s.Rows[0]
	if s.Single {
		v.Kind, v.About = "Run", []string{name(first.AppID), moment(r, first.Start), string(s.Rows[len(s.Rows)-1].Status)}
		v.Figures = costFigures(money, s.Cost, s.Saving, s.SavingUnknown, "")
	} else {
		v.About = []string{periodName(r)}
		v.Figures = costFigures(money, s.Cost, s.Saving, s.SavingUnknown, words.Count(s.Job.Runs, "run"))
		v.Command = "report --job " + sparkconf.ShellWord(report.Printable(s.Job.Name))
	}
	v.About = append(v.About, "team "+name(s.Job.Team), "cluster "+name(s.Job.Cluster))
	for i, a := range s.Actions {
		v.Actions = append(v.Actions, actionOf(s, a, i+1, money))
	}
	v.addUnassessed(s)
	if s.Run != nil {
		v.addRun(r, s)
	}
	v.Trail = trailDrawing(r, s)
	return v
}

func costFigures(m money, cost, saving float64, unknown bool, runs string) []figure {
	saved := figure{Label: "Possible saving", Value: m.number(saving), Unit: m.currency, Note: share(saving, cost) + " of the cost", Good: true}
	switch {
	case unknown:
		saved = figure{Label: saved.Label, Value: "Unknown"}
	case saving == 0:
		saved = figure{Label: saved.Label, Value: "None found"}
	}
	return []figure{{Label: "Cost", Value: m.number(cost), Unit: m.currency, Note: runs}, saved}
}

func actionOf(s *inspect.Subject, a *inspect.Action, rank int, m money) action {
	v := action{
		Rank: rank, Title: a.Title, Rule: report.Label(a.Rule, a.Kind), Link: a.Link,
		Place: phrase.Place(a.Finding), Evidence: report.Printable(a.Evidence), Advice: report.Printable(a.Advice),
		Needs: phrase.Needs(a.Finding), Method: report.Printable(a.Method), Doubt: phrase.Doubt(a.Finding, a.Saving, m.of),
	}
	for _, line := range a.Lines {
		v.Lines = append(v.Lines, report.Printable(line))
	}
	switch a.State {
	case report.Snoozed:
		v.State = "Snoozed"
	case report.Stopped:
		v.State = "Fixed since"
	}
	if a.Saving > 0 {
		v.Saving, v.SavingNote = m.of(a.Saving), share(a.Saving, s.Cost)+" of the cost"
		if a.PerYear > 0 {
			v.SavingNote = money{m.currency, m.decimals - 2}.of(a.Saving*a.PerYear) + " a year"
		}
	}
	if !s.Single {
		v.Source = fmt.Sprintf("Seen in %d of %s; the evidence is from %s.", a.Runs, words.Count(s.Job.Runs, "run"), name(a.Example.AppID))
	}
	return v
}

// addUnassessed keeps a rule that could not look from passing for one that found nothing.
func (v *subject) addUnassessed(s *inspect.Subject) {
	var reasons []string
	rulesOf := map[string][]string{}
	for _, n := range s.NotAssessed {
		reason := report.Printable(n.Reason)
		if n.Setting != "" {
			reason += " (set " + n.Setting + ")"
		}
		if rulesOf[reason] == nil {
			reasons = append(reasons, reason)
		}
		rulesOf[reason] = append(rulesOf[reason], report.Label(n.Rule, n.Kind))
	}
	for _, reason := range reasons {
		v.NotAssessed = append(v.NotAssessed, words.List(rulesOf[reason], 6)+": "+reason+".")
	}
	switch {
	case len(s.Actions) > 0:
	case s.SavingUnknown:
		v.NoActions = "Whether there is waste is unknown."
	case len(reasons) > 0:
		v.NoActions = "No waste was found by the rules that could look."
	default:
		v.NoActions = "No waste was found."
	}
}

func (v *subject) addRun(r *report.Report, s *inspect.Subject) {
	run, m := s.Run, moneyFor(r, s.Run.Cost)
	v.Lack, v.Command = lackWords[run.Lack], ""
	duration := figure{Label: "Duration", Value: words.Time(run.Duration())}
	if run.Attempts > 1 {
		duration.Note = "attempt " + name(run.Row.Attempt) + " of " + fmt.Sprint(run.Attempts)
	}
	if !s.Single {
		v.Shown = fmt.Sprintf("%s · %s · %s · %s", name(run.Row.AppID), moment(r, run.Row.Start), run.Row.Status, m.of(run.Cost))
		if duration.Note = "of the run below"; run.Row.Split {
			v.Shown += " within the period"
		}
	}
	v.Figures = append(v.Figures, duration)
	if t, c := run.Timeline, run.Memory; t != nil && c != nil {
		size := fmt.Sprintf("%s, %s each", words.Count(int(math.Ceil(c.Cores)), "core"), words.Bytes(c.GrantedMiB<<20))
		v.Figures = append(v.Figures, figure{Label: "Executors", Value: fmt.Sprint(max(t.MostExecutors, 1)), Note: size})
	}
	v.Spending, v.Timeline, v.Memory, v.Curve = spendingOf(run, m), timelineDrawing(run.Timeline), memoryOf(run), curveDrawing(run.Curve, m)
	var stages []int
	for i, a := range s.Actions {
		if a.Plan != nil && len(v.Plans) < mostOfAKind {
			p := planOf(a.Plan, m)
			p.Anchor, p.Why = fmt.Sprintf("%s-plan-%d", v.Anchor, i+1), fmt.Sprintf("Action %d: %s", i+1, a.Title)
			if a.Example.AppID != run.Row.AppID {
				p.About += ", in " + name(a.Example.AppID)
			}
			v.Plans, v.Actions[i].PlanAnchor = append(v.Plans, p), p.Anchor
		}
		if a.Tasks != nil && len(v.Tasks) < mostOfAKind && !slices.Contains(stages, a.Tasks.Stage) {
			v.Tasks, stages = append(v.Tasks, tasksDrawing(a.Tasks, fmt.Sprintf("action %d", i+1))), append(stages, a.Tasks.Stage)
		}
	}
	if v.Plans == nil && run.Plan != nil {
		v.Plans = []*plan{planOf(run.Plan, m)}
		v.Plans[0].Anchor, v.Plans[0].Why = v.Anchor+"-plan", "The most expensive query"
	}
	if v.Tasks == nil && run.Tasks != nil {
		v.Tasks = []*drawing{tasksDrawing(run.Tasks, "the longest")}
	}
}

func spendingOf(run *inspect.Run, m money) *spending {
	if len(run.Spending) == 0 {
		return nil
	}
	v := &spending{}
	var from percent
	for _, part := range run.Spending {
		w, width := partWords[part.Kind], percentOf(part.Cost, run.Cost)
		v.Parts, from = append(v.Parts, portion{string(part.Kind), w.name, w.meaning, m.of(part.Cost), share(part.Cost, run.Cost), from, width}), from+width
	}
	if run.MemoryUnseen {
		v.Note = "No memory peak is known, so unused memory lies within the other parts."
	}
	add := func(class, label, note string, cost float64) {
		v.Queries = append(v.Queries, portion{class, label, note, m.of(cost), share(cost, run.Cost), 0, percentOf(cost, run.Cost)})
	}
	var others inspect.Query
	for i, q := range run.Queries {
		if i < mostQueries && q.Shape != "" {
			add("work", queryName(q.Label), queryNote(q), q.Cost)
		} else {
			others.Count, others.Cost = others.Count+q.Count, others.Cost+q.Cost
		}
	}
	if others.Count > 0 {
		add("work", words.Count(others.Count, "other query"), "", others.Cost)
	}
	if outside := run.OutsideQueries(); len(run.Queries) > 0 && outside > 0 {
		add("driver", "Outside any query", "starting, the driver's own code and RDD jobs", outside)
	}
	return v
}

func queryNote(q inspect.Query) string {
	notes := []string{words.Time(q.Time)}
	if q.Count > 1 {
		notes[0] = fmt.Sprintf("%d times, %s in all", q.Count, notes[0])
	}
	for _, use := range q.Tables[:min(len(q.Tables), 3)] {
		if use.Bytes > 0 {
			verb := map[bool]string{false: "reads", true: "writes"}[use.Written]
			notes = append(notes, fmt.Sprintf("%s %s of %s", verb, words.Bytes(use.Bytes), name(sqlplan.ShortName(use.Table))))
		}
	}
	if q.CallSite != "" {
		notes = append(notes, name(q.CallSite))
	}
	return strings.Join(notes, " · ")
}

type plan struct {
	Anchor, Why, Name, About, Note string
	Steps                          []step
}

type step struct {
	Depth                     int
	Branch, AtFault           bool
	Name, Detail              string
	Rows, Bytes, Stages, Cost string
}

func planOf(p *inspect.Plan, m money) *plan {
	const deepest = 6
	v := &plan{Name: queryName(p.Label), About: fmt.Sprintf("SQL execution %d, %s", p.QueryID, words.Time(p.Duration))}
	if p.CallSite != "" {
		v.About += ", from " + name(p.CallSite)
	}
	v.Note = "Rows flow upwards. The cost, in " + m.currency + ", is that of the step's whole stage. A blank was not measured, or is given above."
	if p.LeftOut > 0 {
		v.Note += " Left out: " + words.Count(p.LeftOut, "step") + "."
	}
	top := slices.MinFunc(p.Steps, func(a, b inspect.Step) int { return cmp.Compare(a.Depth, b.Depth) }).Depth
	priced := map[string]bool{}
	for _, s := range p.Steps {
		row := step{Depth: min(s.Depth-top, deepest), Branch: s.Branch, AtFault: s.AtFault, Name: name(s.Name)}
		row.Detail = name(strings.TrimLeft(strings.TrimPrefix(sqlplan.Step(&s.Node), s.Name), ", "))
		if s.Files > 1 {
			row.Detail = strings.TrimPrefix(row.Detail+english.Sprintf(", %d files", s.Files), ", ")
		}
		if s.Rows >= 0 {
			row.Rows = english.Sprint(s.Rows)
		}
		if s.Bytes > 0 {
			row.Bytes = words.Bytes(s.Bytes)
		}
		row.Stages = strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Stages), "[]"), " ", ", ")
		if s.Cost > 0 && (s.AtFault || !priced[row.Stages]) {
			row.Cost, priced[row.Stages] = m.number(s.Cost), true
		}
		v.Steps = append(v.Steps, row)
	}
	return v
}

type memory struct {
	Gauges []gauge
	Note   string
}

// A gauge is a size with its peak, both in percent of the widest.
type gauge struct {
	Name, Reading string
	Size, Peak    percent
	Over          bool
}

func memoryOf(run *inspect.Run) *memory {
	c := run.Memory
	if c == nil {
		return nil
	}
	v, widest := &memory{}, float64(max(c.GrantedMiB, c.ProcessPeakMiB, c.HeapPeakMiB, c.OutsidePeakMiB))
	add := func(label string, size, peak int64, qualifier string) {
		g := gauge{Name: label, Reading: words.MiB(size) + ", peak unknown", Size: percentOf(float64(size), widest), Peak: percentOf(float64(peak), widest)}
		if peak > 0 {
			g.Reading, g.Over = fmt.Sprintf("peak %s%d of %s", qualifier, peak, words.MiB(size)), peak > size
		}
		v.Gauges = append(v.Gauges, g)
	}
	add("Container", c.GrantedMiB, c.ProcessPeakMiB, "")
	add("Heap", c.HeapMiB, c.HeapPeakMiB, "")
	if overhead := c.GrantedMiB - c.HeapMiB; overhead > 0 {
		add("Overhead", overhead, c.OutsidePeakMiB, "at least ")
	}
	var notes []string
	if c.Kills > 0 {
		notes = append(notes, words.Count(c.Kills, "executor")+" outgrew the container.")
	}
	if c.HeapFaults > 0 {
		notes = append(notes, words.Count(c.HeapFaults, "executor")+" ran out of heap.")
	}
	if c.PythonPeakMiB > 0 {
		notes = append(notes, "Python took up to "+words.MiB(c.PythonPeakMiB)+".")
	}
	if c.Measured() {
		notes = append(notes, "Each peak is the highest sample of any executor, and the heap's includes garbage.")
	}
	v.Note = strings.Join(notes, " ")
	return v
}
