package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gofrs/flock"

	"sparkledger/internal/config"
	"sparkledger/internal/mail"
	"sparkledger/internal/publish"
	"sparkledger/internal/report"
	"sparkledger/store"
	"sparkledger/templates"
)

func (c *command) printJSON(ledger *report.Ledger) error {
	r := ledger.Report(c.Team)
	for _, warning := range templates.Warnings(r) {
		fmt.Fprintln(c.stderr, "Note:", warning)
	}
	return r.WriteJSON(c.stdout)
}

// writeFiles writes the fleet's files and each team's, or only those of --team,
// and returns what --send would mail.
func (c *command) writeFiles(ctx context.Context, ledger *report.Ledger) ([]mail.Parcel, error) {
	readers := append([]config.Account{{Mail: c.config.Mail.Finance}}, ledger.Accounts()...)
	if c.Team != "" {
		readers = []config.Account{ledger.Account(c.Team)}
	}
	folder := publish.Folder{Path: c.Out, CSV: c.CSV}
	var parcels []mail.Parcel
	var written []string
	for i, reader := range readers {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r := ledger.Report(reader.Name)
		paths, err := folder.Write(r)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			if err := templates.WriteText(c.stdout, r); err != nil {
				return nil, err
			}
			fmt.Fprintln(c.stdout)
		}
		for _, path := range paths {
			fmt.Fprintln(c.stdout, "Wrote", path)
		}
		written = append(written, paths...)
		// Finance hears of an empty period, since it may mean that crawling has stopped.
		if r.Team == "" || r.Total.Runs > 0 {
			parcels = append(parcels, mail.Parcel{Report: r, Workbook: paths[0], To: reader.Mail})
		}
	}
	if c.Team == "" {
		for _, path := range folder.Leftovers(parcels[0].Report.Period.Period, written) {
			fmt.Fprintf(c.stderr, "Note: %s is from an earlier report, and may be out of date.\n", path)
		}
	}
	return parcels, nil
}

func (c *command) send(ctx context.Context, db *store.Store, parcels []mail.Parcel) error {
	lock := flock.New(c.DB + "-mail.lock")
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errors.New("another report is sending mail from this database")
	}
	defer lock.Close()
	sender := mail.Sender{Config: &c.config.Mail, DB: db, Out: c.stdout, DryRun: c.DryRun, Again: c.Resend}
	return sender.Send(ctx, parcels)
}
