package sparkledger

import (
	"strconv"
	"strings"
)

// Settings are Spark or YARN properties as a run stated them. A value that does
// not parse counts as absent: Spark would not have started with it in force.
type Settings map[string]string

// Int is the whole number under key, or fallback.
func (s Settings) Int(key string, fallback int64) int64 {
	value, ok := s[key]
	if !ok {
		return fallback
	}
	if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil {
		return n
	}
	return fallback
}

// Float is the number under key, or fallback.
func (s Settings) Float(key string, fallback float64) float64 {
	value, ok := s[key]
	if !ok {
		return fallback
	}
	// The bounds also turn away NaN and infinity.
	if f, err := strconv.ParseFloat(strings.TrimSpace(value), 64); err == nil && f >= 0 && f < 1e9 {
		return f
	}
	return fallback
}

// Bool is the truth value under key, or fallback.
func (s Settings) Bool(key string, fallback bool) bool {
	value, ok := s[key]
	if !ok {
		return fallback
	}
	return strings.EqualFold(strings.TrimSpace(value), "true")
}

// Bytes is the size under key, or fallback. Spark gives each key its own unit
// for a number without a suffix; bareUnit is that unit in bytes.
func (s Settings) Bytes(key string, bareUnit, fallback int64) int64 {
	value, ok := s[key]
	if !ok {
		return fallback
	}
	value = strings.ToLower(strings.TrimSpace(value))
	digits := strings.TrimRight(value, "bkmgtp")
	unit, known := sizeUnits[value[len(digits):]]
	if digits == value {
		unit, known = bareUnit, true
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !known || n < 0 || n > (1<<62)/unit {
		return fallback
	}
	return n * unit
}

const mib = 1 << 20

var sizeUnits = map[string]int64{
	"b": 1, "k": 1 << 10, "kb": 1 << 10, "m": mib, "mb": mib,
	"g": 1 << 30, "gb": 1 << 30, "t": 1 << 40, "tb": 1 << 40, "p": 1 << 50, "pb": 1 << 50,
}

// mebibytes reads a key whose bare numbers are MiB.
func (s Settings) mebibytes(key string, fallback int64) int64 {
	return s.Bytes(key, mib, fallback*mib) / mib
}

func (s Settings) has(key string) bool {
	_, ok := s[key]
	return ok
}
