//go:build bench

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"sparkledger"
	"sparkledger/internal/pricing"
)

var fleetRate = sparkledger.Rate{CoreHour: 0.05, GiBHour: 0.006}

func (b *bench) largeReport(ctx context.Context) (row, error) {
	runs := b.scaled(50_000)
	small, err := b.reportOn(ctx, runs/10, 3)
	if err != nil {
		return row{}, err
	}
	large, err := b.reportOn(ctx, runs, 1)
	if err != nil {
		return row{}, err
	}
	times := ratio(large.wall, small.wall)
	return row{
		work:     fmt.Sprintf("Report on a week of %s runs, with %d such weeks stored", thousands(runs), storedWeeks),
		measured: fmt.Sprintf("%s, %d MiB", seconds(large.wall), large.peakMiB),
		baseline: fmt.Sprintf("%s runs a week: %s, %d MiB", thousands(runs/10), seconds(small.wall), small.peakMiB),
		result:   fmt.Sprintf("%.1f times the time", times),
		target:   "at most 12 times; under 1 GiB and a minute",
		met:      times <= 12 && large.peakMiB < 1024 && large.wall < time.Minute,
	}, nil
}

// reportOn writes the workbooks of a fleet and all its teams.
func (b *bench) reportOn(ctx context.Context, runsAWeek, rounds int) (usage, error) {
	db, config, out := b.path(fmt.Sprintf("fleet-%d.db", runsAWeek)), b.path("fleet.toml"), b.path("reports")
	f, err := newFleet(ctx, runsAWeek)
	if err != nil {
		return usage{}, err
	}
	if err := f.saveQuarter(ctx, db); err != nil {
		return usage{}, err
	}
	if err := os.WriteFile(config, []byte(fleetConfiguration()), 0o666); err != nil {
		return usage{}, err
	}
	used, err := best(rounds, func() (usage, error) {
		return executeWatched(ctx, b.path("report"), "--config", config, "--db", db, "--week", reportedWeekName, "--out", out)
	})
	if err != nil {
		return usage{}, err
	}
	return used[0], checkWorkbook(filepath.Join(out, reportedWeekName, "fleet.xlsx"), f)
}

func fleetConfiguration() string {
	text := fmt.Sprintf("[[rate]]\ncore_hour = %v\ngib_hour = %v\n", fleetRate.CoreHour, fleetRate.GiBHour)
	for team := range fleetTeams {
		text += fmt.Sprintf("\n[[team]]\nname = \"Team %[1]s\"\nusers = [\"team%[1]s_*\"]\n", letters(team))
	}
	return text
}

// checkWorkbook compares the Runs sheet with the fleet's runs, priced one by one
// without the database.
func checkWorkbook(path string, f *fleet) error {
	want := map[string]float64{}
	for weeksBack := range 2 { // the last runs of a week reach into the next
		for slot := range f.slots {
			record := f.record(weeksBack, slot)
			for _, charge := range pricing.Charges(record, sparkledger.Cluster{}, reportedWeek) {
				want[record.AppID] += charge.Cost(fleetRate)
			}
		}
	}
	got, err := costsByApplication(path)
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d runs, not %d", path, len(got), len(want))
	}
	for id, cost := range want {
		if math.Abs(got[id]-cost) > 1e-5 {
			return fmt.Errorf("%s: %s costs %v, not %v", path, id, got[id], cost)
		}
	}
	return nil
}

func costsByApplication(path string) (map[string]float64, error) {
	book, err := excelize.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	rows, err := book.GetRows("Runs", excelize.Options{RawCellValue: true})
	if err != nil {
		return nil, err
	}
	costs := map[string]float64{}
	idColumn, costColumn := -1, -1
	for _, cells := range rows {
		if idColumn < 0 || costColumn < 0 {
			idColumn, costColumn = headed(cells, "Application"), headed(cells, "Cost")
		} else if len(cells) > max(idColumn, costColumn) && strings.HasPrefix(cells[idColumn], "application_") {
			if costs[cells[idColumn]], err = strconv.ParseFloat(cells[costColumn], 64); err != nil {
				return nil, err
			}
		}
	}
	return costs, nil
}

func headed(cells []string, heading string) int {
	return slices.IndexFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, heading) })
}

func (b *bench) databaseSize(ctx context.Context) (row, error) {
	runs, path := b.scaled(5000), b.path("size.db")
	f, err := newFleet(ctx, runs)
	if err != nil {
		return row{}, err
	}
	if err := f.save(ctx, path, 1); err != nil {
		return row{}, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return row{}, err
	}
	each := float64(file.Size()) / float64(runs) / 1000
	return row{
		work:     fmt.Sprintf("Store %s runs of %d executors and %d stages", thousands(runs), typicalExecutors, typicalStages),
		measured: fmt.Sprintf("%.1f MB", float64(file.Size())/1e6),
		result:   fmt.Sprintf("%.1f KB a run", each),
		target:   "under 20 KB",
		met:      each < 20,
	}, nil
}
