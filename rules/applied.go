package rules

import "sparkledger"

// applied reports whether a later run of the job already has what a finding
// advises. Pasting the advice would then change nothing, or undo a larger fix.
func (j *Job) applied(r *review, f Finding) bool {
	newest := j.newest
	if len(f.Settings) == 0 || newest == nil || !newest.run.Start.After(r.run.Start) {
		return false
	}
	// Memory can be given by several keys, so the containers are compared.
	switch advised := r.executorWith(f.Settings); {
	case f.Rule == ruleHeapOOM && advised.HeapMiB > r.executor.HeapMiB:
		return newest.executor.HeapMiB >= advised.HeapMiB
	case f.Rule == ruleOverhead && room(advised) > room(r.executor):
		return room(newest.executor) >= room(advised)
	}
	for key, value := range f.Settings {
		if !reached(key, r.run.Settings[key], value, newest.run.Settings[key]) {
			return false
		}
	}
	return true
}

// reached reports whether a setting has moved as far as was advised, or further.
func reached(key, was, advised, now string) bool {
	from, to, at := magnitude(key, was), magnitude(key, advised), magnitude(key, now)
	if now == advised || from == 0 || to == 0 || at == 0 {
		return now == advised
	}
	return to > from && at >= to || to < from && at <= to
}

// magnitude is a size in bytes or a bare number, and zero for any other value.
func magnitude(key, value string) int64 { return sparkledger.Settings{key: value}.Bytes(key, 1, 0) }
