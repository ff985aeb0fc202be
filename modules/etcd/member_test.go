package etcd

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"testing"
)

func TestFindGoesByTheExactPeerAddress(t *testing.T) {
	roster := Roster{Members: []Member{
		{ID: 1, Name: "cp2", PeerURLs: []string{"https://192.0.2.11:2380"}},
		{ID: 2, Name: "cp1", PeerURLs: []string{"https://[2001:db8::1]:2380"}},
		{ID: 3, PeerURLs: []string{"https://Etcd3.example.:2380"}},
		{ID: 4, PeerURLs: []string{"https://192.0.2.4:2380"}},
		{ID: 5, PeerURLs: []string{"https://192.0.2.4:2381"}},
	}}
	resolve := func(name string) []string { return map[string][]string{"Etcd3.example.": {"192.0.2.3"}}[name] }
	for address, want := range map[string]ID{"192.0.2.11": 1, "2001:db8:0::1": 2, "etcd3.example": 3, "192.0.2.3": 3} {
		if got, err := roster.Find([]string{address}, resolve); err != nil || got.ID != want {
			t.Errorf("%s: got %v, %v; want %v", address, got, err, want)
		}
	}
	_, err := roster.Find([]string{"192.0.2.1", "cp1", ""}, resolve)
	wantIs(t, err, ErrNotMember)
	_, err = roster.Find([]string{"192.0.2.4"}, resolve)
	wantText(t, err, "(4) and https://192.0.2.4:2381 (5)")
}

func TestQuorumArithmetic(t *testing.T) {
	for _, c := range []struct {
		voters, healthy, faulty int
		halt, removal           bool
	}{
		{1, 0, 0, false, false},
		{2, 1, 0, false, true},
		{3, 2, 0, true, true},
		{3, 1, 1, false, false},
		{4, 2, 1, false, true},
		{5, 3, 1, true, true},
		{5, 2, 2, false, false},
		{1, 1, 0, true, true}, // a learner beside a sole voter
	} {
		others := Others{c.voters, make([]Member, c.healthy), make([]Fault, c.faulty)}
		if others.SurviveHalt() != c.halt || others.SurviveRemoval() != c.removal {
			t.Errorf("%+v: halt %v, removal %v", c, others.SurviveHalt(), others.SurviveRemoval())
		}
	}
}

func TestADamagedSnapshotIsRefused(t *testing.T) {
	database := bytes.Repeat([]byte("page"), 128)
	sum := sha256.Sum256(database)
	good := slices.Concat(database, sum[:])
	verify := func(content []byte) error { return verifySnapshot(bytes.NewReader(content), int64(len(content))) }
	must(t, verify(good))
	wantText(t, verify(good[:len(good)-1]), "checksum")
	wantText(t, verify(slices.Concat([]byte("P"), good[1:])), "checksum")
	wantText(t, verify(nil), "cut short")
}

func TestBadPEMIsNamed(t *testing.T) {
	_, err := TLSConfig([]byte("text"), nil, nil)
	wantText(t, err, "CA file")
	_, err = TLSConfig(nil, []byte("text"), nil)
	wantText(t, err, "client certificate and key")
}
