package etcd

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// An ID names a member or a cluster.
type ID uint64

// String is in hexadecimal, as etcd's own tools print it.
func (id ID) String() string { return strconv.FormatUint(uint64(id), 16) }

// ParseID is the inverse of String.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an etcd member ID", text)
	}
	return ID(id), nil
}

// A Member is an entry of the member list.
type Member struct {
	ID ID
	// Name and ClientURLs are empty until the member has started.
	Name                 string
	PeerURLs, ClientURLs []string
	Learner              bool
}

// Started reports whether the member has ever joined.
func (m Member) Started() bool { return len(m.ClientURLs) > 0 }

func (m Member) String() string {
	if m.Name == "" {
		return fmt.Sprintf("%s (%s)", strings.Join(m.PeerURLs, ","), m.ID)
	}
	return fmt.Sprintf("%s (%s)", m.Name, m.ID)
}

// PeerHosts returns the names or addresses in the member's peer URLs.
func (m Member) PeerHosts() []string { return URLHosts(m.PeerURLs) }

func (m Member) canServe() error {
	switch {
	case !m.Started():
		return errors.New("it was added but has never started")
	case m.Learner:
		return errors.New("it is a learner")
	}
	return nil
}

// URLHosts returns the name or address in each well-formed URL.
func URLHosts(urls []string) []string {
	var hosts []string
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil && u.Hostname() != "" {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts
}

// Overlap reports whether two lists share a name or an address, however it is spelled.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return x != "" && slices.ContainsFunc(b, func(y string) bool { return canonical(x) == canonical(y) })
	})
}

func canonical(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// ErrNotMember says that no member has a peer URL on the host.
var ErrNotMember = errors.New("not an etcd member")

// Find returns the one member with a peer URL at one of a host's names and addresses.
// Member names play no part. resolve gives the addresses of a name in a peer URL.
func (r Roster) Find(addresses []string, resolve func(name string) []string) (Member, error) {
	var found []Member
	for _, member := range r.Members {
		peers := member.PeerHosts()
		if Overlap(peers, addresses) || slices.ContainsFunc(peers, func(peer string) bool { return Overlap(resolve(peer), addresses) }) {
			found = append(found, member)
		}
	}
	switch len(found) {
	case 0:
		return Member{}, ErrNotMember
	case 1:
		return found[0], nil
	}
	return Member{}, fmt.Errorf("etcd members %s and %s both have their peer address there; remove the stale one with etcdctl", found[0], found[1])
}
