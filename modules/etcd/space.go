package etcd

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Usage is how full a member's database is, in bytes.
type Usage struct {
	Version string
	// Size is that of its file, which counts against the Quota. Quota is 0 where there is none, or the member does not say.
	Size, InUse, Quota int64
}

// Full reports whether the member is so near its quota that lifting an alarm would not last.
func (u Usage) Full() bool { return u.Quota > 0 && u.Size >= u.Quota/10*9 }

// Usage fails unless the member serves a linearizable read, whatever alarm is raised.
func (c *Cluster) Usage(ctx context.Context, member Member) (usage Usage, err error) {
	err = c.call(ctx, member, func(ctx context.Context, s *session) error {
		if err := s.read(ctx); err != nil {
			return err
		}
		status, err := s.Status(ctx, "")
		if err != nil {
			return plainly(err)
		}
		if usage = (Usage{status.Version, status.DbSize, status.DbSizeInUse, status.DbSizeQuota}); usage.Quota == 0 {
			usage.Quota = c.quotaInMetrics(ctx, c.endpointsOf(member)[0])
		}
		usage.Quota = max(usage.Quota, 0)
		return nil
	})
	return usage, err
}

// quotaInMetrics is for etcd before 3.6, whose status lacks it. It returns 0 if the metrics cannot be read.
func (c *Cluster) quotaInMetrics(ctx context.Context, at endpoint) int64 {
	client := http.Client{Transport: &http.Transport{
		TLSClientConfig: c.options.TLS.Clone(), DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return at.dial(ctx, address) },
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(at.url, "/")+"/metrics", nil)
	if err != nil {
		return 0
	}
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if value, found := strings.CutPrefix(lines.Text(), "etcd_server_quota_backend_bytes "); found {
			quota, _ := strconv.ParseFloat(value, 64) // else 0
			return int64(quota)
		}
	}
	return 0
}

// NoSpace is the Kind of the alarm that a full member raises.
const NoSpace = "NOSPACE"

// An Alarm stops writes on all members.
type Alarm struct {
	Member ID
	Kind   string
}

// Alarms asks one member for those of the whole cluster.
func (c *Cluster) Alarms(ctx context.Context, member Member) (alarms []Alarm, err error) {
	err = c.call(ctx, member, func(ctx context.Context, s *session) error {
		raised, err := s.alarms(ctx)
		for _, alarm := range raised {
			alarms = append(alarms, Alarm{ID(alarm.MemberID), alarm.Alarm.String()})
		}
		return err
	})
	return alarms, err
}

// Disarm lifts an alarm, through any member.
func (c *Cluster) Disarm(ctx context.Context, member Member, alarm Alarm) error {
	return c.call(ctx, member, func(ctx context.Context, s *session) error {
		_, err := s.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: uint64(alarm.Member), Alarm: pb.AlarmType(pb.AlarmType_value[alarm.Kind])})
		return plainly(err)
	})
}

// Compact drops the cluster's history, so that every watch has to list again.
func (c *Cluster) Compact(ctx context.Context, member Member) error {
	return c.longCall(ctx, member, func(s *session) error {
		status, err := s.Status(ctx, "")
		if err == nil {
			_, err = s.Compact(ctx, status.Header.Revision, clientv3.WithCompactPhysical())
		}
		if errors.Is(err, rpctypes.ErrCompacted) {
			return nil
		}
		return err
	})
}

// Defragment rewrites a member's file without its free pages. The member serves nothing meanwhile, and goes on if ctx ends.
func (c *Cluster) Defragment(ctx context.Context, member Member) error {
	return c.longCall(ctx, member, func(s *session) error {
		_, err := s.Defragment(ctx, "")
		return err
	})
}

// longCall is for an exchange that takes as long as the database is large. It first sees that the member has caught up.
func (c *Cluster) longCall(ctx context.Context, member Member, exchange func(*session) error) error {
	s, err := c.openCurrent(ctx, member)
	if err != nil {
		return err
	}
	defer s.close()
	return plainly(exchange(s))
}
