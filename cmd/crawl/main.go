// Command crawl reads Spark event logs and YARN's accounts into a database.
// See docs/operation.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"sparkledger/internal/app/crawl"
	"sparkledger/internal/base/scrub"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr, time.Now))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer, now func() time.Time) int {
	f, err := parseFlags(args, stdout, stderr)
	if errors.Is(err, errAnswered) {
		return int(crawl.Done)
	}
	if err != nil {
		// The parser quotes arguments, and a URL may hold a password.
		fmt.Fprintf(stderr, "crawl: %s\nSee crawl --help.\n", scrub.Text(err.Error(), 500))
		return int(crawl.Misconfigured)
	}
	out := newConsole(stdout, stderr, f.LogFormat == "json", f.Quiet)
	outcome, result := perform(ctx, f, out, now)
	// The metrics describe crawls, and one that could not start most of all.
	if f.Metrics != "" && f.crawls() {
		if err := result.WriteMetrics(f.Metrics, outcome, now()); err != nil {
			outcome = out.fail(ctx, crawl.Failed, fmt.Errorf("cannot write the metrics to %s: %w", f.Metrics, err))
		}
	}
	return int(outcome)
}

func perform(ctx context.Context, f *flags, out *console, now func() time.Time) (crawl.Outcome, crawl.Result) {
	crawler, sources, err := prepare(f, out, now)
	switch {
	case err != nil:
		return out.fail(ctx, crawl.Misconfigured, err), crawl.Result{}
	case f.Check:
		return crawler.Check(ctx, sources, f.Metrics, out.stdout), crawl.Result{}
	case f.maintains():
		return maintain(ctx, f, crawler, out), crawl.Result{}
	case !f.crawls():
		return importBill(ctx, f, crawler, out), crawl.Result{}
	}
	result, err := crawler.Run(ctx, sources)
	out.endProgress()
	outcome := result.Outcome()
	if err != nil {
		outcome = out.fail(ctx, crawl.Failed, err)
	}
	if result.Started() {
		out.result(result.Summary(), "event", "summary", "status", int(outcome), "totals", result.Totals())
	}
	if len(f.Bill) > 0 && err == nil && importBill(ctx, f, crawler, out) != crawl.Done {
		outcome = crawl.Failed
	}
	return outcome, result
}

func importBill(ctx context.Context, f *flags, crawler *crawl.Crawler, out *console) crawl.Outcome {
	summary, err := crawler.ImportBill(ctx, f.Bill)
	if err != nil {
		return out.fail(ctx, crawl.Failed, err)
	}
	out.result(summary, "event", "bill")
	return crawl.Done
}

func prepare(f *flags, out *console, now func() time.Time) (*crawl.Crawler, []crawl.Source, error) {
	cfg, err := f.loadConfig()
	if err != nil {
		return nil, nil, err
	}
	crawler := &crawl.Crawler{Config: cfg, Database: f.DB, Refetch: f.Refetch, Log: out.log, Now: now, Progress: out.progress}
	if crawler.Since, err = f.since(cfg.Zone()); err != nil || !f.crawls() && !f.Check {
		return crawler, nil, err
	}
	if crawler.Since.After(now()) {
		out.log.Warn("--since "+f.Since+" is in the future, so finished applications are left out", "event", "since_in_future")
	}
	sources, err := crawl.Sources(cfg, crawl.Arguments{Sources: f.Sources, YARN: f.YARN, Cluster: f.Cluster, Skip: f.Skip})
	return crawler, sources, err
}

// maintain backs up first, so that the copy still has what pruning drops.
func maintain(ctx context.Context, f *flags, crawler *crawl.Crawler, out *console) crawl.Outcome {
	if f.Backup != "" {
		if err := crawler.Backup(ctx, f.Backup); err != nil {
			return out.fail(ctx, crawl.Failed, err)
		}
		out.result(fmt.Sprintf("Copied %s to %s.", f.DB, f.Backup), "event", "backup")
	}
	if f.Prune != nil {
		before := crawler.Now().In(crawler.Config.Zone()).AddDate(0, 0, -*f.Prune)
		runs, err := crawler.Prune(ctx, before)
		if err != nil {
			return out.fail(ctx, crawl.Failed, err)
		}
		out.result(fmt.Sprintf("Runs pruned: %d, all ended before %s. Their cost stays.", runs, before.Format("2006-01-02 15:04 MST")),
			"event", "prune", "runs", runs)
	}
	return crawl.Done
}
