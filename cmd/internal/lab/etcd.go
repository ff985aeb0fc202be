//go:build e2e

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"
)

// etcdHosts are the hosts that may be members.
var etcdHosts = []string{"cp1", "cp2", "cp3", "spare1"}

// listeningMembers returns the hosts whose etcd accepts connections. The kernel accepts them
// even for a process that is short of CPU, so a slow member does not pass for a stopped one.
func listeningMembers() []string {
	ctx, cancel := context.WithTimeout(context.Background(), 1500*time.Millisecond)
	defer cancel()
	up := make([]string, len(etcdHosts))
	var probes sync.WaitGroup
	for i, host := range etcdHosts {
		probes.Go(func() {
			if conn, err := adminNetwork.dial(ctx, "tcp", Address(host)+":2379"); err == nil {
				conn.Close()
				up[i] = host
			}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(up, func(host string) bool { return host == "" })
}

// EtcdMembers returns the names in etcd's member list, sorted.
func (l *Lab) EtcdMembers() (names []string) {
	l.t.Helper()
	var list struct{ Members []struct{ Name string } }
	l.Await("etcd's member list", func() error {
		err := errors.New("no member listens")
		for _, host := range listeningMembers() {
			if err = etcdctl(l, host, &list, "member", "list"); err == nil {
				break
			}
		}
		return err
	})
	for _, member := range list.Members {
		names = append(names, member.Name)
	}
	slices.Sort(names)
	return names
}

// EtcdLeader returns the host whose member leads.
func (l *Lab) EtcdLeader() (leader string) {
	l.t.Helper()
	l.Await("an etcd leader", func() error {
		for _, leader = range listeningMembers() {
			var answers []struct {
				Status struct {
					Header struct {
						MemberID uint64 `json:"member_id"`
					}
					Leader uint64
				}
			}
			err := etcdctl(l, leader, &answers, "endpoint", "status")
			if err == nil && len(answers) == 1 && answers[0].Status.Leader == answers[0].Status.Header.MemberID {
				return nil
			}
		}
		return errors.New("no member says that it leads")
	})
	return leader
}

func etcdctl[T any](l *Lab, host string, answer *T, args ...string) error {
	command := []string{"run", "etcdctl", "--endpoints", "https://" + Address(host) + ":2379", "--write-out", "json"}
	out, err := output(l.command(append(command, args...)...))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), answer)
}
