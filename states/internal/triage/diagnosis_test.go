package triage

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/etcddata"
)

// A scene is a healthy cluster of cp1 to cp3 and w1, for a test to break.
type scene struct {
	*survey
	cp1, cp2, cp3, w1 *machine
}

func dataOf(revision int64, firstID etcd.ID, members ...string) *etcddata.Contents {
	data := &etcddata.Contents{Revision: revision, Version: "3.5.0", Objects: etcddata.NewObjects("")}
	for i, name := range members {
		data.Members = append(data.Members, etcd.Member{ID: firstID + etcd.ID(i), Name: name, PeerURLs: []string{"https://" + name + ":2380"}})
	}
	for _, key := range []string{"deployments/default/web", "minions/cp1", "minions/cp2", "minions/cp3"} {
		data.Note(&mvccpb.KeyValue{Key: []byte(data.InEtcd(key)), ModRevision: 1})
	}
	return data
}

func newScene() scene {
	v := &survey{answering: map[etcd.ID]bool{}, noBackup: errors.New("there is no backup")}
	v.HasKubeconfig = true
	for i, name := range []string{"cp1", "cp2", "cp3", "w1"} {
		m := &machine{Host: &state.Host{Name: name, Node: true, Up: true, Roles: []string{state.RoleWorker}}, joined: true, pods: map[string]pod{}}
		m.certificates = []kubeadm.Certificate{{Path: layout.CA, Expires: time.Now().Add(time.Hour), X509: testCA.certificate}}
		if name != "w1" {
			m.Roles, m.free, m.hasCAKey, m.endpoint = []string{state.RoleControlPlane}, 1<<30, true, "https://balancer"
			m.member = member{folder: "/var/lib/etcd/member", answers: true, quorate: true, id: etcd.ID(i + 1), hash: 7, data: dataOf(100, 1, "cp1", "cp2", "cp3")}
			for _, name := range Pods {
				m.pods[name] = pod{present: true, running: true, healthy: true, age: time.Hour}
			}
		}
		v.machines = append(v.machines, m)
	}
	return scene{v, v.machines[0], v.machines[1], v.machines[2], v.machines[3]}
}

func (s scene) loseQuorum() {
	for _, m := range s.machines {
		m.member.quorate, m.member.hash = false, 0
	}
}

func silence(machines ...*machine) {
	for _, m := range machines {
		*m = machine{Host: m.Host, silence: errors.New("no route")}
		m.Up, m.Down = false, "no route"
	}
}

func wipe(machines ...*machine) {
	for _, m := range machines {
		m.member, m.pods[layout.Etcd] = member{}, pod{present: true}
	}
}

func (s scene) addBackup(revision int64) {
	s.backup, s.noBackup = &backupstate.Backup{Source: backupstate.Source{Path: "/b.tar.gz"}, Data: dataOf(revision, 1, "cp1", "cp2", "cp3")}, nil
}

func expire(m *machine, name string) {
	m.certificates = append(m.certificates, kubeadm.Certificate{Path: "/" + name + ".crt", Name: name, X509: &x509.Certificate{}})
}

func TestEachOutageGetsTheRouteThatLosesLeast(t *testing.T) {
	for name, test := range map[string]struct {
		harm func(scene)
		// want has the hosts of each remedy that bears on data; refusal is a part of why there is no route.
		want, refusal string
	}{
		"healthy":                     {harm: func(scene) {}},
		"a worker is down":            {harm: func(s scene) { silence(s.w1) }},
		"two cannot be logged in to":  {harm: func(s scene) { silence(s.cp2, s.cp3) }},
		"none can be reached":         {harm: func(s scene) { silence(s.cp1, s.cp2, s.cp3) }, refusal: "nothing is known"},
		"a kubelet is stopped":        {harm: func(s scene) { s.w1.stopped = []string{"kubelet"} }, want: "start w1"},
		"a disk is full":              {harm: func(s scene) { s.cp2.full = []string{"/"} }, refusal: "touches no data"},
		"a certificate has expired":   {harm: func(s scene) { expire(s.cp1, "apiserver") }, want: "renew cp1"},
		"it only seems so by a clock": {harm: func(s scene) { expire(s.cp1, "apiserver"); s.cp1.skew = time.Hour }, refusal: "by hand"},
		"the CA is elsewhere": {harm: func(s scene) {
			expire(s.cp1, "apiserver")
			s.cp1.hasCAKey, s.cp2.hasCAKey, s.cp3.hasCAKey = false, false, false
		}, refusal: "key of the cluster's CA"},
		"the balancer is down": {harm: func(s scene) { s.cp1.endpointDown, s.cp2.endpointDown, s.cp3.endpointDown = true, true, true }, refusal: "balancer"},
		"NOSPACE":              {harm: func(s scene) { s.cp1.member.data.Alarms = []etcd.Alarm{{Member: 1, Kind: etcd.NoSpace}} }, want: "make-room cp1, cp2, cp3"},
		"one is wiped":         {harm: func(s scene) { wipe(s.cp2) }, want: "replace cp2"},
		"the wiped founder calls itself healthy": {harm: func(s scene) {
			s.cp1.member.data = &etcddata.Contents{Revision: 500, Members: s.cp1.member.data.Members[:1], Objects: etcddata.NewObjects("")}
			s.cp1.member.hash = 0
		}, want: "replace cp1"},
		"a corrupt leader blames a follower": {harm: func(s scene) {
			s.cp1.member.hash, s.cp1.member.data.Alarms = 8, []etcd.Alarm{{Member: 2, Kind: corrupt}}
		}, want: "replace cp1"},
		"an alarm names one of three that agree": {harm: func(s scene) {
			s.cp1.member.data.Alarms = []etcd.Alarm{{Member: 2, Kind: corrupt}}
		}, want: "replace cp2"},
		"an alarm that no hashes can check": {harm: func(s scene) {
			s.cp1.member.data.Alarms = []etcd.Alarm{{Member: 2, Kind: corrupt}}
			s.uncompared, s.cp1.member.hash, s.cp2.member.hash, s.cp3.member.hash = true, 0, 0, 0
		}, refusal: "hashes cannot be compared"},
		"the leader that blames has no SSH": {harm: func(s scene) {
			silence(s.cp1)
			s.answering[1], s.cp2.member.data.Alarms = true, []etcd.Alarm{{Member: 2, Kind: corrupt}}
			s.cp3.member.data.Alarms = s.cp2.member.data.Alarms
		}, refusal: "hashes cannot be compared"},
		"all three differ":   {harm: func(s scene) { s.cp1.member.hash, s.cp2.member.hash = 8, 9 }, refusal: "no majority agrees"},
		"two are wiped":      {harm: func(s scene) { s.loseQuorum(); wipe(s.cp1, s.cp2) }, want: "survive cp3; found cp1, cp2, cp3"},
		"two are silent":     {harm: func(s scene) { s.loseQuorum(); silence(s.cp2, s.cp3) }, refusal: "fenced=cp2,cp3"},
		"only one is fenced": {harm: func(s scene) { s.loseQuorum(); silence(s.cp2, s.cp3); s.Fenced = []string{"cp2"} }, refusal: "cp3 may still run etcd"},
		"both are fenced":    {harm: func(s scene) { s.loseQuorum(); silence(s.cp2, s.cp3); s.Fenced = []string{"cp2", "cp3"} }, want: "survive cp1; found cp1"},
		"the hook fences":    {harm: func(s scene) { s.loseQuorum(); silence(s.cp2, s.cp3); s.HasFenceHook = true }, want: "fence cp2, cp3; survive cp1; found cp1"},
		"a fenced one's etcd answers": {harm: func(s scene) {
			s.loseQuorum()
			silence(s.cp2, s.cp3)
			s.Fenced, s.answering[2] = []string{"cp2", "cp3"}, true
		}, refusal: "but it answers"},
		"there is no room":        {harm: func(s scene) { s.loseQuorum(); wipe(s.cp1, s.cp2); s.cp2.free = 1 << 20 }, refusal: "cp2 has 1 MiB free"},
		"the backup is the newer": {harm: func(s scene) { s.loseQuorum(); wipe(s.cp1, s.cp2); s.addBackup(200) }, want: "found cp1, cp2, cp3; tidy cp1"},
		"all run on deleted files": {harm: func(s scene) {
			s.cp1.member.folder, s.cp2.member.folder, s.cp3.member.folder = "", "", ""
			s.addBackup(50)
		}, want: "survive cp1, cp2, cp3; found cp1, cp2, cp3"},
		"nothing is left":  {harm: func(s scene) { wipe(s.cp1, s.cp2, s.cp3) }, refusal: "there is no backup"},
		"a backup is left": {harm: func(s scene) { wipe(s.cp1, s.cp2, s.cp3); s.addBackup(50) }, want: "found cp1, cp2, cp3; tidy cp1"},
		"the manifests name an empty folder": {harm: func(s scene) {
			wipe(s.cp1, s.cp2, s.cp3)
			s.addBackup(50)
			s.cp1.elsewhere = "/var/lib/etcd"
		}, refusal: "holds data"},
		"data that cannot be judged is not given up": {harm: func(s scene) {
			wipe(s.cp1, s.cp2, s.cp3)
			s.addBackup(50)
			s.cp1.member.unknown = errors.New("no room on the admin node")
		}, refusal: "cannot be judged"},
		"the backup is another cluster's": {harm: func(s scene) {
			s.Restore = true
			s.addBackup(50)
			s.backup.Data.Objects = etcddata.NewObjects("")
		}, refusal: "another cluster"},
		"the backup is from a newer etcd": {harm: func(s scene) {
			s.Restore = true
			s.addBackup(50)
			old := s.cp1.pods[layout.Etcd]
			old.Image, s.backup.Data.Version = "etcd:3.5.21-0", "3.6.0"
			s.cp1.pods[layout.Etcd] = old
		}, refusal: "cannot read that"},
		"two old members have a quorum of their own": {harm: func(s scene) {
			s.cp1.member.data, s.cp1.member.id, s.cp2.member.hash, s.cp3.member.hash = dataOf(5e6, 10, "cp1"), 10, 0, 0
		}, want: "replace cp2, cp3"},
		"neither cluster is plainly the newer": {harm: func(s scene) { s.cp1.member.data = dataOf(101, 10, "cp1") }, refusal: "two different etcd clusters"},
		"a wiped founder has been written to":  {harm: func(s scene) { s.cp1.member.data = dataOf(5, 1, "cp1") }, refusal: "two different etcd clusters"},
		"a stale member outranks a restore by hand": {harm: func(s scene) {
			s.cp1.member.data, s.cp1.member.quorate = dataOf(5e6, 10, "cp1"), false
		}, refusal: "two different etcd clusters"},
		"etcd works, and orchd cannot talk to it": {harm: func(s scene) {
			s.loseQuorum()
			s.cp1.member.answers, s.cp2.member.answers, s.cp3.member.answers = false, false, false
		}, refusal: "cannot talk to etcd"},
		"a killed rescue has stopped the corrupt leader": {harm: func(s scene) {
			s.cp1.member.condemned, s.cp1.member.quorate, s.cp1.member.hash = true, false, 0
			s.cp2.member.data.Alarms = []etcd.Alarm{{Member: 2, Kind: corrupt}}
		}, want: "replace cp1"},
		"a killed restore has not tidied":   {harm: func(s scene) { s.cp2.marks = []string{"unfinished", "untidy"} }, want: "tidy cp2"},
		"the old folders have been removed": {harm: func(s scene) { s.Undoes, s.cp1.marks = "r", []string{"r", "r/swapped"} }, refusal: "has been removed"},
		"a rescue is taken back": {harm: func(s scene) {
			s.Undoes = "r"
			for _, m := range s.controlPlanes() {
				m.marks = []string{"r", "r/old", "r/swapped"}
			}
		}, want: "put-back cp1, cp2, cp3"},
		"but not once another has joined": {harm: func(s scene) { s.Undoes, s.cp1.marks = "r", []string{"r", "r/swapped"} }, refusal: "would make two clusters"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			test.harm(s)
			s.lead = findLead(s.machines)
			found := s.plan()
			var route []string
			for _, remedy := range []string{Fence, Survive, Found, PutBack, Renew, Start, MakeRoom, Replace, Tidy} {
				hosts := filter(s.machines, func(m *machine) bool { return m.gets(remedy) && (remedy != Start || !m.gets(Halt)) })
				if len(hosts) > 0 {
					route = append(route, remedy+" "+list(hosts))
				}
			}
			refusals := strings.Join(found.Refusals, "\n")
			if got := strings.Join(route, "; "); got != test.want || !strings.Contains(refusals, test.refusal) || (refusals == "") != (test.refusal == "") {
				t.Errorf("got the route %q and the refusals %q; want %q and %q\n%s", got, refusals, test.want, test.refusal, strings.Join(found.Findings, "\n"))
			}
			if acts := slices.ContainsFunc(found.Hosts, func(h *state.Host) bool { return len(h.Remedies) > 0 }); acts != (test.want != "") || acts != (len(found.Route) > 0) {
				t.Errorf("the route is %s", fmt.Sprint(found.Route))
			}
		})
	}
}
