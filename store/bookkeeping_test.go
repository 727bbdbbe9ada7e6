package store

import (
	"testing"
	"time"

	"sparkledger"
)

func TestALaterFetchClearsAFailure(t *testing.T) {
	s := newStore(t)
	fetch := Fetch{Cluster: "prod", Source: "http://history", Key: "app/", Fingerprint: "1", At: monday, Tries: 2, Error: "404"}
	check(t, s.SaveFetch(t.Context(), fetch))
	failed, err := s.FailedFetches(t.Context())
	check(t, err)
	equal(t, failed, []Fetch{fetch})

	fetch.Error, fetch.Done, fetch.AppStart = "", true, monday
	check(t, s.SaveRun(t.Context(), "prod", hourRun("app", monday), fetch))
	check(t, s.SaveFetch(t.Context(), Fetch{Cluster: "prod", Source: "elsewhere", Key: "other/"}))
	failed, err = s.FailedFetches(t.Context())
	check(t, err)
	equal(t, len(failed), 0)
	fetches, err := s.Fetches(t.Context(), "prod", "http://history")
	check(t, err)
	equal(t, fetches, map[string]Fetch{"app/": fetch})
}

func TestCrawls(t *testing.T) {
	s := newStore(t)
	_, ok, err := s.LastGoodCrawl(t.Context(), "prod", "a")
	check(t, err)
	equal(t, ok, false)

	crawls := []Crawl{
		{Cluster: "prod", Source: "a"},
		{Cluster: "prod", Source: "a", Start: monday, End: monday.Add(time.Minute), Listed: 3, Read: 2, Failed: 1,
			OldestListed: monday.Add(-time.Hour), Gap: sparkledger.Span{Start: monday.Add(-2 * time.Hour), End: monday.Add(-time.Hour)}},
		{Cluster: "prod", Source: "a", Error: "refused"},
		{Cluster: "prod", Source: "b"},
	}
	for _, crawl := range crawls {
		check(t, s.SaveCrawl(t.Context(), crawl))
	}
	all, err := s.Crawls(t.Context())
	check(t, err)
	equal(t, all, crawls)
	last, _, err := s.LastGoodCrawl(t.Context(), "prod", "a")
	check(t, err)
	equal(t, last, crawls[1])
}

func TestSentMail(t *testing.T) {
	s := newStore(t)
	for range 2 {
		check(t, s.MarkSent(t.Context(), "2026-W51", "Lead@example.com", "Sales"))
	}
	for period, want := range map[string]bool{"2026-W51": true, "2026-W52": false} {
		sent, err := s.Sent(t.Context(), period, "lead@example.com", "Sales")
		check(t, err)
		equal(t, sent, want)
	}
}
