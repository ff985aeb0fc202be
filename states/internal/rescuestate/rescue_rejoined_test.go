package rescuestate

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	clientv3 "go.etcd.io/etcd/client/v3"

	"orchd/modules/etcd"
)

// dropping is an etcd whose leader has dropped the change.
type dropping struct{ clientv3.Cluster }

func (dropping) MemberAddAsLearner(ctx context.Context, _ []string) (*clientv3.MemberAddResponse, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (dropping) MemberPromote(ctx context.Context, _ uint64) (*clientv3.MemberPromoteResponse, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestADroppedChangeLeavesTimeToAskAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		for _, entry := range []etcd.Member{{}, {ID: 1, Learner: true}} {
			err := advance(ctx, etcd.Line{Cluster: dropping{}}, entry, nil)
			if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
				t.Errorf("%+v: got %v, and of the whole wait %v", entry, err, ctx.Err())
			}
		}
	})
}
