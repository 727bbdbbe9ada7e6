package store

import "context"

// Sent reports whether a recipient has been mailed something for a period.
func (s *Store) Sent(ctx context.Context, period, recipient, what string) (sent bool, err error) {
	err = s.read(ctx, func(q *session) error {
		_, err := q.one(ctx, `SELECT count(*) FROM sent_mail WHERE period = ? AND recipient = ? AND what = ?`,
			[]any{period, recipient, what}, &sent)
		return err
	})
	return sent, err
}

// MarkSent records a mail, so that a rerun sends no second copy.
func (s *Store) MarkSent(ctx context.Context, period, recipient, what string) error {
	return s.write(ctx, func(q *session) error {
		return q.exec(ctx, `REPLACE INTO sent_mail VALUES (?, ?, ?)`, period, recipient, what)
	})
}
