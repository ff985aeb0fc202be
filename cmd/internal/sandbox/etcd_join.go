package sandbox

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
)

// addAsLearner is how kubeadm begins. The member has no name until it starts.
func (m *member) addAsLearner(ctx context.Context) error {
	return m.host.sandbox.askLeader(ctx, func(leader *etcdserver.EtcdServer) error {
		// etcd makes the ID from the time of each request, so a retry gets past one that was removed.
		learner := membership.NewMemberAsLearner("", types.URLs{m.url(etcdPeerPort)}, "", new(time.Now()))
		members, err := leader.AddMember(ctx, *learner)
		if err != nil {
			return err
		}
		var peers []string
		for _, peer := range members {
			if peer.ID == learner.ID {
				peer.Name = m.host.name
			}
			peers = append(peers, peer.Name+"="+peer.PeerURLs[0])
		}
		m.joins.Store(new(strings.Join(peers, ",")))
		return os.RemoveAll(m.path("data"))
	})
}

func (m *member) promote(ctx context.Context) error {
	return m.host.sandbox.askLeader(ctx, func(leader *etcdserver.EtcdServer) error {
		server := m.live()
		if server == nil {
			return errors.New("the new member has stopped")
		}
		_, err := leader.PromoteMember(ctx, uint64(server.Server.MemberID()))
		return err
	})
}

// askLeader tries again and again, as kubeadm does: etcd changes its members only once they have been in touch for a while.
func (s *Sandbox) askLeader(ctx context.Context, ask func(*etcdserver.EtcdServer) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := errors.New("etcd has no leader")
		if leader := s.byName[s.leader()]; leader != nil {
			if server := leader.member.live(); server != nil {
				err = ask(server.Server)
			}
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// founders are the members that the cluster starts with.
func (s *Sandbox) founders() (founders []*member) {
	for _, m := range s.members {
		if m.host.role != spare {
			founders = append(founders, m)
		}
	}
	return founders
}

// Members returns the names in etcd's member list, as a running member has it. One that never started has none.
func (s *Sandbox) Members() (names []string) {
	_ = s.askLeader(s.ctx, func(leader *etcdserver.EtcdServer) error { // Without a leader there is no list.
		for _, m := range leader.Cluster().Members() {
			names = append(names, m.Name)
		}
		return nil
	})
	return names
}

// markInstalled gives etcd one object, so that a backup is not of an empty cluster. The simulated API keeps its own elsewhere.
func (s *Sandbox) markInstalled() error {
	if len(s.founders()) == 0 {
		return nil
	}
	return s.askLeader(s.ctx, func(server *etcdserver.EtcdServer) error {
		_, err := server.Put(s.ctx, &pb.PutRequest{Key: []byte("/registry/configmaps/kube-system/kubeadm-config")})
		return err
	})
}
