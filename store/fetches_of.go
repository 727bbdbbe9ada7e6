package store

import (
	"context"
	"encoding/hex"
	"encoding/json"
)

// FetchesOf is Fetches for some keys, so that a source of any size can be crawled in batches.
func (s *Store) FetchesOf(ctx context.Context, cluster, source string, keys []string) (map[string]Fetch, error) {
	// In hex, since a file's name need not be UTF-8.
	encoded := make([]string, len(keys))
	for i, key := range keys {
		encoded[i] = hex.EncodeToString([]byte(key))
	}
	list, err := json.Marshal(encoded)
	if err != nil {
		return nil, err
	}
	fetches := map[string]Fetch{}
	err = s.eachFetch(ctx, `WHERE cluster = ? AND source = ? AND key IN (SELECT CAST(unhex(value) AS TEXT) FROM json_each(?))`,
		[]any{cluster, source, string(list)}, func(f Fetch) { fetches[f.Key] = f })
	return fetches, err
}
