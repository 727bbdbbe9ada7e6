package history

import (
	"encoding/json"
	"strings"
	"time"
)

// timeLayout is followed by "GMT". The server silently cuts any other form of
// time, RFC 3339 included, to midnight.
const timeLayout = "2006-01-02T15:04:05.000"

func formatTime(t time.Time) string { return t.UTC().Format(timeLayout) + "GMT" }

// An apiTime is zero where Spark means "none", which it writes as a moment at
// or just before the epoch.
type apiTime struct{ time.Time }

func (t *apiTime) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil || text == "" {
		return err
	}
	parsed, err := time.Parse(timeLayout, strings.TrimSuffix(text, "GMT"))
	if parsed.UnixMilli() > 0 {
		t.Time = parsed
	}
	return err
}

// orEpoch prefers the milliseconds that a listing gives beside each date.
func (t apiTime) orEpoch(milliseconds int64) time.Time {
	if milliseconds > 0 {
		return time.UnixMilli(milliseconds).UTC()
	}
	return t.Time
}
