package config

import (
	"cmp"
	"slices"
	"time"

	"github.com/pelletier/go-toml/v2"

	"sparkledger"
	"sparkledger/internal/period"
)

// A Rate is a price list, given either for a core and a GiB or for an instance.
type Rate struct {
	Cluster string         `toml:"cluster"` // empty for every cluster without a rate of its own
	From    toml.LocalDate `toml:"from"`
	Source  string         `toml:"source"`

	CoreHour *float64 `toml:"core_hour"`
	GiBHour  *float64 `toml:"gib_hour"`

	Instance     string   `toml:"instance"`
	InstanceHour *float64 `toml:"instance_hour"`
	FeeHour      float64  `toml:"fee_hour"`
	SpotDiscount float64  `toml:"spot_discount"`
	Cores        float64  `toml:"cores"`
	GiB          float64  `toml:"gib"`
	Ratio        *float64 `toml:"core_to_gib_ratio"`

	start time.Time
}

// defaultRatio is the placeholder's price of a core over that of a GiB.
const defaultRatio = 9.1

var placeholder = &Rate{
	Source:   "Placeholder: EMR Serverless list prices in USD, US East, mid-2025",
	CoreHour: new(0.052624),
	GiBHour:  new(0.0057785),
}

// IsPlaceholder reports whether the rate stands in for one that is not configured.
func (r *Rate) IsPlaceholder() bool { return r == placeholder }

// Start is when the rate comes into force; zero if it always was.
func (r *Rate) Start() time.Time { return r.start }

// Price is the rate for a core and a GiB. An instance's price is split so that
// containers which fill the instance pay exactly that price. The spot discount
// does not apply to the platform's fee.
func (r *Rate) Price() sparkledger.Rate {
	if r.InstanceHour == nil {
		return sparkledger.Rate{CoreHour: *r.CoreHour, GiBHour: *r.GiBHour}
	}
	gibHour := (*r.InstanceHour*(1-r.SpotDiscount) + r.FeeHour) / (r.Cores**r.Ratio + r.GiB)
	return sparkledger.Rate{CoreHour: gibHour * *r.Ratio, GiBHour: gibHour}
}

// RateAt is the latest rate in force at t: the cluster's own, else a general
// one, else the placeholder.
func (c *Config) RateAt(cluster string, t time.Time) *Rate {
	for _, name := range []string{cluster, ""} {
		var latest *Rate
		for i := range c.Rates {
			r := &c.Rates[i]
			if r.Cluster == name && !r.start.After(t) && (latest == nil || r.start.After(latest.start)) {
				latest = r
			}
		}
		if latest != nil {
			return latest
		}
	}
	return placeholder
}

// RateChanges lists, in order, the moments inside a span at which a cluster's rate may change.
func (c *Config) RateChanges(cluster string, span sparkledger.Span) (moments []time.Time) {
	for i := range c.Rates {
		if r := &c.Rates[i]; cmp.Or(r.Cluster, cluster) == cluster && r.start.After(span.Start) && r.start.Before(span.End) {
			moments = append(moments, r.start)
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	return slices.CompactFunc(moments, time.Time.Equal)
}

// startOf is the first moment of a date, and zero for a date that is not set.
func (c *Config) startOf(date toml.LocalDate) time.Time {
	if date == (toml.LocalDate{}) {
		return time.Time{}
	}
	return period.StartOfDay(date.AsTime(time.UTC), c.zone)
}

// endOf is the first moment after a date.
func (c *Config) endOf(date toml.LocalDate) time.Time {
	if date == (toml.LocalDate{}) {
		date = toml.LocalDate{Year: 9999, Month: 12, Day: 31}
	}
	return period.StartOfDay(date.AsTime(time.UTC).AddDate(0, 0, 1), c.zone)
}

func (c *Config) validateRate(r *Rate) error {
	r.start = c.startOf(r.From)
	for i := 0; &c.Rates[i] != r; i++ {
		if c.Rates[i].Cluster == r.Cluster && c.Rates[i].From == r.From {
			return badKey("from", "an earlier rate has the same cluster and date")
		}
	}
	if err := c.checkClusterName("cluster", r.Cluster); err != nil {
		return err
	}
	if r.InstanceHour != nil {
		return r.validateInstance()
	}
	switch {
	case r.Instance != "" || r.FeeHour != 0 || r.SpotDiscount != 0 || r.Cores != 0 || r.GiB != 0 || r.Ratio != nil:
		return badKey("instance_hour", "missing, though other keys describe an instance")
	case r.CoreHour == nil:
		return badKey("core_hour", "missing; give core_hour and gib_hour, or instance_hour")
	case r.GiBHour == nil:
		return badKey("gib_hour", "missing; write 0 to charge for cores alone")
	}
	return cmp.Or(checkAmount("core_hour", *r.CoreHour), checkAmount("gib_hour", *r.GiBHour))
}

func (r *Rate) validateInstance() error {
	r.Ratio = cmp.Or(r.Ratio, new(defaultRatio))
	switch {
	case r.CoreHour != nil || r.GiBHour != nil:
		return badKey("instance_hour", "give either this or core_hour and gib_hour")
	case r.Cores == 0:
		return badKey("cores", "missing; give the cores that the instance offers to containers")
	case r.GiB == 0:
		return badKey("gib", "missing; give the memory that the instance offers to containers")
	case r.SpotDiscount >= 1:
		return badKey("spot_discount", "%v is not a fraction below 1; write 0.6 for 60%%", r.SpotDiscount)
	}
	return cmp.Or(checkAmount("instance_hour", *r.InstanceHour), checkAmount("fee_hour", r.FeeHour),
		checkAmount("spot_discount", r.SpotDiscount), checkAmount("cores", r.Cores), checkAmount("gib", r.GiB),
		checkAmount("core_to_gib_ratio", *r.Ratio))
}

// An Invoice is what was really paid for a period.
type Invoice struct {
	Period  string  `toml:"period"`
	Cluster string  `toml:"cluster"` // empty for the whole fleet
	Amount  float64 `toml:"amount"`

	period period.Period
}

// Covers reports whether the invoice is for exactly that period.
func (i *Invoice) Covers(p period.Period) bool {
	return i.period.Start.Equal(p.Start) && i.period.End.Equal(p.End)
}

func (c *Config) validateInvoice(invoice *Invoice) (err error) {
	if invoice.period, err = period.Parse(invoice.Period, c.zone); err != nil {
		return badKey("period", "%v", err)
	}
	if invoice.Amount == 0 {
		return badKey("amount", "missing")
	}
	for i := 0; &c.Invoices[i] != invoice; i++ {
		if c.Invoices[i].Cluster == invoice.Cluster && c.Invoices[i].Covers(invoice.period) {
			return badKey("period", "an earlier invoice has the same period and cluster; add the two up")
		}
	}
	return cmp.Or(checkAmount("amount", invoice.Amount), c.checkClusterName("cluster", invoice.Cluster))
}
