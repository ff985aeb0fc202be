package etcd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"orchd/modules/etcd/hedge"
)

// A session is a connection to exactly one member. Unlike a whole clientv3.Client it neither
// retries nor waits for a connection, so an error is the real cause and comes at once.
type session struct {
	clientv3.KV
	clientv3.Cluster
	clientv3.Maintenance

	conn   *grpc.ClientConn
	member ID
	// remembers is the member's own list, which no quorum has confirmed.
	remembers Roster
}

func (s *session) close() { _ = s.conn.Close() }

// open connects to whichever member of this cluster answers at the endpoint.
func (c *Cluster) open(ctx context.Context, at endpoint) (*session, error) {
	address, plain := strings.CutPrefix(strings.TrimSuffix(at.url, "/"), "http://")
	address = strings.TrimPrefix(address, "https://")
	security := credentials.NewTLS(c.options.TLS)
	if plain {
		security = insecure.NewCredentials()
	}
	var dialErr atomic.Pointer[error] // gRPC would bury it in quotes
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := at.dial(ctx, address)
			if err != nil {
				dialErr.Store(&err)
			}
			return conn, err
		}))
	if err != nil {
		return nil, err
	}
	silent := clientv3.NewCtxClient(context.WithoutCancel(ctx))
	s := &session{
		KV:          clientv3.NewKVFromKVClient(pb.NewKVClient(conn), silent),
		Cluster:     clientv3.NewClusterFromClusterClient(pb.NewClusterClient(conn), silent),
		Maintenance: clientv3.NewMaintenanceFromMaintenanceClient(pb.NewMaintenanceClient(conn), silent),
		conn:        conn,
	}
	if err := c.identify(ctx, s); err != nil {
		s.close()
		if cause := dialErr.Load(); cause != nil && ctx.Err() == nil {
			return nil, *cause
		}
		return nil, err
	}
	return s, nil
}

// identify avoids Status, which makes a member panic between its removal and its end.
func (c *Cluster) identify(ctx context.Context, s *session) error {
	answer, err := s.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return plainly(err)
	}
	s.member, s.remembers = ID(answer.Header.MemberId), newRoster(answer)
	if _, listed := s.remembers.Member(s.member); !listed {
		return errRemoved
	}
	return c.recognize(s.remembers.ClusterID)
}

// openMember connects to that very member, at any of its client URLs.
func (c *Cluster) openMember(ctx context.Context, member Member) (*session, error) {
	if err := member.canServe(); err != nil {
		return nil, err
	}
	return hedge.First(ctx, c.endpointsOf(member), func(ctx context.Context, at endpoint) (*session, error) {
		s, err := c.open(ctx, at)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at.url, err)
		}
		if s.member != member.ID {
			s.close()
			return nil, fmt.Errorf("%s: member %s answers there instead", at.url, s.member)
		}
		return s, nil
	}, (*session).close)
}

// call runs one exchange with the member, under the deadline.
func (c *Cluster) call(ctx context.Context, member Member, exchange func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s, err := c.openMember(ctx, member)
	if err != nil {
		return err
	}
	defer s.close()
	return exchange(ctx, s)
}

// read is a linearizable read: it proves that the member is in touch with a quorum, and has caught up.
func (s *session) read(ctx context.Context) error {
	if _, err := s.Get(clientv3.WithRequireLeader(ctx), "health", clientv3.WithCountOnly()); err != nil {
		return fmt.Errorf("it cannot serve a read: %w", plainly(err))
	}
	return nil
}

var (
	errSilent  = errors.New("no answer in time")
	errRemoved = errors.New("it has been removed from the cluster")
)

// plainly strips gRPC's wrapping from an error.
func plainly(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errSilent
	}
	if s, ok := status.FromError(err); ok && err != nil {
		return errors.New(s.Message())
	}
	return err
}
