// Package scrub makes text from a cluster fit to be stored and shown: without
// secrets, of a bounded length, and still saying why a container ended.
package scrub

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// The limits that all sources share, so that a run is stored alike from any of them.
const (
	NameBytes   = 1000
	LabelBytes  = 200 // call sites, hosts and the names of caches
	ReasonBytes = 800
)

// Text removes secrets from s and shortens it to at most limit bytes. What is
// kept is the start, followed by any later phrase that names a cause of failure.
func Text(s string, limit int) string {
	s = redact(strings.ToValidUTF8(s, "\uFFFD"))
	if len(s) <= limit {
		return s
	}
	// Causes get up to three quarters of the room. Those that the remaining
	// quarter already holds need none.
	var causes string
	for _, cause := range causePhrase.FindAllString(s, maxCauses) {
		cause = strings.Join(strings.Fields(cause), " ")
		known := strings.Contains(s[:limit/4], cause) || strings.Contains(causes, cause)
		if !known && len(causes)+len(cause)+len(ellipsis)+2 <= limit*3/4-len(ellipsis) {
			causes += " " + cause + " " + ellipsis
		}
	}
	if limit < len(ellipsis) {
		return ""
	}
	return prefix(s, limit-len(causes)-len(ellipsis)) + ellipsis + causes
}

const (
	ellipsis  = "…"
	maxCauses = 1000
)

var causePhrase = regexp.MustCompile(strings.Join([]string{
	`[0-9.]+\s+[KMGT]?B\s+of\s+[0-9.]+\s+[KMGT]?B\s+(?:physical|virtual)\s+memory\s+used`,
	`killed by YARN for exceeding (?:physical |virtual )?memory limits`,
	`is running (?:\d+B )?beyond (?:the '\w+' memory limit|\w+ memory limits)`,
	`[Ee]xit ?(?:status|[Cc]ode)(?: is)?:?\s+-?\d+`,
	`exited with code -?\d+`,
	`java\.lang\.OutOfMemoryError(?:: [\w ]{1,60})?`,
	`(?m:^[\w.]*MemoryError\b)`,
	`(?:termination reason: )?OOMKilled`,
	`(?:released on a )?\*?lost\*? node`,
	`was preempted|preempted by scheduler`,
	`Killed by external signal`,
}, "|"))

// prefix is the longest start of s within n bytes that splits no character.
func prefix(s string, n int) string {
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}
