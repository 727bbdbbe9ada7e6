package crawl

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"sparkledger/store"
)

// findFormerClusters notes the other names under which the source has been
// crawled. After a cluster is renamed, its servers still list applications that
// are stored under the old name, and these must not be charged again.
func (v *visit) findFormerClusters(ctx context.Context) error {
	if v.source.kind == namedFiles {
		return nil
	}
	crawls, err := v.store.Crawls(ctx)
	for _, crawl := range crawls {
		name := crawl.Cluster
		// The store itself moves applications out of the default cluster.
		if crawl.Source != v.Source || name == v.Cluster || name == store.DefaultCluster || slices.Contains(v.formerClusters, name) {
			continue
		}
		// The log folders of all clusters share one source name.
		if other := v.Config.Cluster(name); v.source.kind != logFolders || other == nil || len(other.Logs) == 0 {
			v.formerClusters = append(v.formerClusters, name)
		}
	}
	return err
}

// clusterOf keeps an application in the cluster under which it was first stored.
func (v *visit) clusterOf(ctx context.Context, appID string) (string, error) {
	for _, former := range v.formerClusters {
		if _, err := v.store.Record(ctx, former, appID); !errors.Is(err, fs.ErrNotExist) {
			return former, err
		}
	}
	return v.Cluster, nil
}
