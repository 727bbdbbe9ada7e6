package page

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A percent is a place across a chart. With heights in pixels, a chart fits any
// screen while its text keeps its size.
type percent float64

func (p percent) String() string { return short(float64(p)) + "%" }

func percentOf(part, whole float64) percent {
	if whole <= 0 {
		return 0
	}
	return percent(100 * part / whole)
}

func short(n float64) string { return strconv.FormatFloat(math.Round(n*100)/100, 'f', -1, 64) }

// A drawing is a chart with the words that say the same.
type drawing struct {
	Title, Caption string
	Keys           []key
	Events         []event
	Options        []option

	Height int
	Rules  []label // horizontal, each with its value
	Ticks  []label // along the time or other axis
	Paths  []path
	Bars   []bar
	Dots   []label
	Labels []label
}

type key struct{ Class, Sign, Text string }

// An option is a row of the table beside a curve.
type option struct {
	Executors, Cost, CostChange, Time, TimeChange string
	Real                                          bool
}

// An event explains a numbered mark.
type event struct {
	Number int
	When   string
	What   []string
}

type label struct {
	Class, Text, Tip string
	X                percent
	Y                int
}

type path struct{ Class, Data string }

type bar struct {
	Class, Text, Tip string
	X, Width         percent
	Y, Height        int
}

// A scale turns a value into a height between two lines of a drawing.
type scale struct {
	most        float64
	top, bottom int
}

func (s scale) y(value float64) int {
	return s.bottom - int(math.Round(float64(s.bottom-s.top)*value/s.most))
}

// rule draws lines at every step from zero, and gives the scale that ends at the last.
func (d *drawing) rule(most, step float64, top, bottom int, write func(float64) string) scale {
	steps := max(int(math.Ceil(most/step-1e-9)), 1)
	s := scale{float64(steps) * step, top, bottom}
	for i := range steps + 1 {
		d.Rules = append(d.Rules, label{Text: write(float64(i) * step), Y: s.y(float64(i) * step)})
	}
	return s
}

// roundStep is 1, 2 or 5 times a power of ten, and covers a value in at most the given steps.
func roundStep(most float64, steps int) float64 {
	if most <= 0 {
		return 1
	}
	least := most / float64(steps)
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

// timeStep is roundStep in the unit that suits a duration, with the way to write its multiples.
func timeStep(most time.Duration, steps int) (seconds float64, write func(float64) string) {
	unit, suffix := 0.001, " ms"
	switch {
	case most >= 3*time.Hour:
		unit, suffix = 3600, " h"
	case most >= 3*time.Minute:
		unit, suffix = 60, " min"
	case most >= time.Second:
		unit, suffix = 1, " s"
	}
	return unit * roundStep(most.Seconds()/unit, steps), func(s float64) string {
		if s == 0 {
			return "0"
		}
		return short(s/unit) + suffix
	}
}

func (d *drawing) ruleMoney(most float64, top, bottom int) scale {
	step := roundStep(most, 4)
	decimals := max(-int(math.Floor(math.Log10(step)+1e-9)), 0)
	return d.rule(most, step, top, bottom, func(v float64) string { return english.Sprintf("%.*f", decimals, v) })
}

// tickTime marks the times along a drawing whose width stands for the duration.
func (d *drawing) tickTime(whole time.Duration, y int) {
	step, write := timeStep(whole, 5)
	for at := 0.0; at <= whole.Seconds(); at += step {
		d.Ticks = append(d.Ticks, label{Text: write(at), X: percentOf(at, whole.Seconds()), Y: y})
	}
}

// steps outlines the area under values that each take an equal part of the width.
func steps(values []float64, s scale) string {
	var data strings.Builder
	y := s.bottom
	data.WriteString("M0 " + strconv.Itoa(y))
	for i, value := range values {
		if next := s.y(value); next != y {
			y = next
			data.WriteString("H" + short(100*float64(i)/float64(len(values))) + "V" + strconv.Itoa(y))
		}
	}
	return data.String() + "H100V" + strconv.Itoa(s.bottom)
}
