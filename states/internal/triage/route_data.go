package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/modules/etcd"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/internal/etcddata"
)

// A sorting has each control plane that was reached in one of its lists.
type sorting struct {
	// sound ones work, or will once they are started.
	sound []*machine
	// failing ones have data of the cluster, but cannot go on with it. lost ones have none.
	failing, lost []*machine
	// strangers have been taken out of the cluster on purpose.
	strangers []*machine
}

func (s sorting) faulty() []*machine { return slices.Concat(s.failing, s.lost) }

func (p *planner) roster() []etcd.Member {
	if p.lead == nil {
		return nil
	}
	return p.lead.member.data.Members
}

func (p *planner) answersByDetour(m *machine) bool {
	entry, listed := m.entryIn(p.roster())
	return listed && p.answering[entry.ID]
}

// isStranger reports whether the cluster has neither a member nor a control plane's Node for the host.
func (p *planner) isStranger(m *machine) bool {
	objects := p.objects()
	if _, listed := m.entryIn(p.roster()); listed || objects == nil || p.lead == nil && !m.isBare() {
		return false
	}
	for _, node := range objects.Nodes() {
		if node.Name == m.nodeName() {
			return !kube.NodeOf(node).ControlPlane
		}
	}
	return !objects.HasNode(m.nodeName())
}

func (p *planner) sortMembers() (s sorting) {
	p.findEach(filter(p.controlPlanes(), (*machine).reached), func(m *machine) string {
		if p.isStranger(m) {
			if !m.pods[layout.Etcd].present && !m.pods[layout.APIServer].present {
				m.Roles, m.Remedies = nil, nil
				return ""
			}
			s.strangers = append(s.strangers, m)
			return "it has been removed from the cluster, and is back with its old control plane; `orchd remove " + m.Name + " --force` wipes it"
		}
		fault, survives := p.judgeMember(m)
		switch {
		case fault == "":
			s.sound = append(s.sound, m)
			if m.member.unknown != nil {
				return fmt.Sprintf("etcd does not answer, and its files cannot be judged: %v", m.member.unknown)
			}
		case survives:
			s.failing = append(s.failing, m)
		default:
			s.lost = append(s.lost, m)
		}
		return fault
	})
	return s
}

// judgeMember says what is wrong with a member's data, and whether a new cluster could still come of it.
func (p *planner) judgeMember(m *machine) (fault string, survives bool) {
	own := &m.member
	if !own.hasCluster() && m.elsewhere != "" {
		p.refuse("etcd's manifest on %s names %s, where there is no cluster, and %s holds data. Point it at the right one, or move that away.", m.Name, m.dataDir(), m.elsewhere)
	}
	if !own.answers && (errors.Is(own.silence, ssh.ErrForwardingRefused) || m.pods[layout.Etcd].healthy && m.pods[layout.APIServer].healthy) {
		p.refuse("orchd cannot talk to etcd on %s, so it could not tell what works: %v.", m.Name, own.silence)
	}
	switch {
	case own.condemned:
		return "etcd's data is corrupt, as an earlier rescue has found", false
	case own.unknown != nil, len(m.full) > 0 && own.damage != nil:
		return "", true
	case own.damage != nil:
		return fmt.Sprintf("etcd's data is %v", own.damage), false
	case own.data == nil:
		return "etcd's data is gone", false
	case !own.hasCluster():
		return "etcd has lost its data, and has begun again with none", false
	}
	self, _ := m.entryIn(own.data.Members)
	i := slices.IndexFunc(p.roster(), func(entry etcd.Member) bool { return entry.ID == self.ID })
	switch {
	case !own.isKin(&p.lead.member):
		if p.checkIsOlder(m); own.quorate {
			p.lose("What has been written to %s, which ran as a cluster apart.", m.Name)
		}
		return "an old etcd member has come back, which is no part of today's cluster", false
	case own.quorate && !slices.EqualFunc(own.data.Members, p.roster(), func(a, b etcd.Member) bool { return a.ID == b.ID }):
		p.refuseToChoose(m)
	case i < 0:
		return "its etcd member has been removed from the cluster", false
	case p.roster()[i].Learner:
		return "its etcd member has not finished joining", false
	case p.differs(m):
		m.note(CorruptFact, "true")
		return "etcd's data is corrupt: it differs from that of the other members", false
	case p.isBlamed(m):
		p.checkAllWereCompared(m)
		m.note(CorruptFact, "true")
		return "etcd's data is corrupt, by the word of its alarm alone", false
	case m.failing() != "":
		return "etcd cannot go on: " + m.failing(), true
	}
	return "", true
}

// checkIsOlder refuses to choose between two clusters unless one is plainly the later.
func (p *planner) checkIsOlder(m *machine) {
	newest, lead := p.lead.member.data.Revision, &p.lead.member
	switch bumped := newest-m.member.data.Revision >= etcddata.LeastBump; {
	case bumped && (etcddata.IsFounded(newest) || lead.quorate || !m.member.quorate), lead.quorate && !m.member.quorate:
	default:
		p.refuseToChoose(m)
	}
}

func (p *planner) refuseToChoose(m *machine) {
	p.refuse("%s and %s hold two different etcd clusters, and neither is plainly the newer. "+
		"Stop the kubelet and etcd where the data is to be given up, move its member folder away, and run this again.", p.lead.Name, m.Name)
}

// hashVotes counts the members that have each hash.
func (p *planner) hashVotes() (votes map[uint32]int, voters int) {
	votes = map[uint32]int{}
	for _, m := range p.machines {
		if m.member.hash != 0 {
			votes[m.member.hash]++
			voters++
		}
	}
	return votes, voters
}

// isBlamed heeds an alarm only where nothing else explains it, since a leader whose own data is corrupt blames a follower.
func (p *planner) isBlamed(m *machine) bool {
	votes, _ := p.hashVotes()
	explained := len(votes) >= 2 || slices.ContainsFunc(p.machines, func(other *machine) bool { return other.member.condemned })
	return !explained && m.member.id != 0 && slices.Contains(p.lead.member.data.Alarms, etcd.Alarm{Member: m.member.id, Kind: corrupt})
}

// checkAllWereCompared refuses to act on an alarm while a member that works, and so may be the corrupt one, has given no hash.
func (p *planner) checkAllWereCompared(blamed *machine) {
	if !p.Restore && (len(p.answering) > 0 || p.uncompared) {
		p.refuse("The alarm CORRUPT names %s, but a corrupt leader blames a sound follower, and the members' hashes cannot be compared. "+
			"Try again with SSH working on all of them. Else, if `etcdctl endpoint hashkv --cluster -w json` shows one compact revision and one odd hash, "+
			"stop the kubelet and etcd on that host, move its member folder away, run `etcdctl alarm disarm`, and run this again. "+
			"If not, go back to a backup with `orchd run restore`.", blamed.Name)
	}
}

// differs reports whether the member's hash is not that of the majority.
func (p *planner) differs(m *machine) bool {
	votes, voters := p.hashVotes()
	if len(votes) < 2 || m.member.hash == 0 {
		return false
	}
	for hash, count := range votes {
		if count >= etcd.Majority(voters) {
			return m.member.hash != hash
		}
	}
	if m == p.lead && !p.Restore {
		p.refuse("The members' data differs, and no majority agrees. Go back to a backup with `orchd run restore`, " +
			"or move the member folder away on each host whose data is to be given up, and run this again.")
	}
	return false
}

// routeData chooses the least that gives etcd a quorum with sound members.
func (p *planner) routeData() {
	s := p.sortMembers()
	give(filter(s.strangers, (*machine).usable), Halt, Retire, Start)
	for _, m := range p.controlPlanes() {
		if m.member.answers && m.member.folder == "" && m.member.hasCluster() {
			m.note(OpenOnlyFact, "true")
		}
		if m.member.quorate {
			m.note(QuorateFact, "true")
		}
	}
	voters := etcd.Roster{Members: p.roster()}.Voters()
	silent := filter(p.controlPlanes(), func(m *machine) bool { return !m.reached() })
	able := len(s.sound) + len(filter(silent, p.answersByDetour))
	holds := able >= etcd.Majority(cmp.Or(len(voters), len(p.controlPlanes()))) ||
		p.hasQuorum() && !slices.ContainsFunc(s.faulty(), func(m *machine) bool { return m.member.quorate && m.member.isKin(&p.lead.member) })
	switch {
	case p.Restore:
		p.refound(s, silent, nil)
	case holds:
		p.keepQuorum(s, silent, len(voters))
		p.finishEarlier()
	case p.lead == nil && len(s.sound) > 0:
		p.refuse("The data on %s cannot be judged, and may be all that is left. Stop that member, or mend what keeps its files from being read, and run this again.", list(s.sound))
	case p.lead == nil:
		p.find("No etcd data is left on any host that answers.")
		p.refound(s, silent, nil)
	default:
		p.find("etcd has lost its quorum: it needs %d of its %d members, and %d can work.", etcd.Majority(len(voters)), len(voters), able)
		p.refound(s, silent, slices.Concat(s.sound, s.failing))
	}
}

func (p *planner) keepQuorum(s sorting, silent []*machine, voters int) {
	working := filter(s.sound, (*machine).usable)
	if !p.hasQuorum() {
		p.find("etcd has no quorum, but enough members still have their data.")
		if blocked := filter(s.sound, func(m *machine) bool { return !m.usable() }); len(blocked) > 0 && len(working) < etcd.Majority(voters) {
			p.refuse("The quorum needs %s, which orchd cannot mend. See to that by hand, and run this again; no data is touched.", list(blocked))
		}
	}
	if p.lead != nil {
		p.routeAlarms(p.lead.member.data.Alarms, working, len(s.faulty()) > 0)
	}
	faulty := filter(s.faulty(), (*machine).usable)
	if len(faulty) == 0 {
		return
	}
	// etcd takes in no member while a voter is away.
	away := filter(p.controlPlanes(), func(m *machine) bool {
		_, listed := m.entryIn(p.roster())
		return listed && (slices.Contains(silent, m) && !p.answersByDetour(m) || m.reached() && !m.usable() && !m.member.quorate)
	})
	if len(away) > 0 || len(working) == 0 || p.lead == nil {
		p.refuse("%s must join etcd afresh, which takes every other member, and orchd needs a login on one. "+
			"Bring back what is down, or give it up with `orchd remove HOST --force`, and run this again.", list(faulty))
	}
	p.checkFolders(faulty)
	give(faulty, Halt, Replace)
	if blank := filter(faulty, func(m *machine) bool { return m.member.quorate && !m.member.hasCluster() }); len(blank) > 0 {
		p.lose("What has been written to the empty cluster on %s.", list(blank))
	}
	p.Undo = "The other members have all the data, so there is nothing to undo. The old folder stays on its host, in orchd/RUN/old under etcd's folder."
}

// finishEarlier does what a rescue that stopped after its swap has left undone.
func (p *planner) finishEarlier() {
	marked := func(mark string) []*machine {
		return filter(p.machines, func(m *machine) bool { return m.usable() && slices.Contains(m.marks, mark) })
	}
	if unfinished := marked("unfinished"); len(unfinished) > 0 {
		p.find("An earlier rescue has founded etcd anew, and has not finished.")
		give(unfinished, Mend)
		p.restartKubelets()
	}
	untidy := marked("untidy")
	give(untidy[:min(1, len(untidy))], Tidy)
}

func (p *planner) routeAlarms(alarms []etcd.Alarm, working []*machine, replaces bool) {
	raised := func(kind string) bool {
		return slices.ContainsFunc(alarms, func(a etcd.Alarm) bool { return a.Kind == kind })
	}
	if raised(etcd.NoSpace) {
		p.find("etcd has raised the alarm NOSPACE, and takes no writes.")
		p.lose("The history of etcd's keys, which Kubernetes drops every five minutes anyway.")
		give(working, MakeRoom)
	}
	if raised(corrupt) {
		p.find("etcd has raised the alarm CORRUPT, and serves nothing.")
		if !replaces {
			p.refuse("No member can be told to be the corrupt one. Compare `etcdctl endpoint hashkv --cluster`, and if all agree, run `etcdctl alarm disarm`.")
		}
	}
}

func (p *planner) routeExternal() {
	planes := filter(p.controlPlanes(), (*machine).usable)
	if p.Restore {
		p.refuse("etcd is no static pod here, and orchd restores only kubeadm's own. Restore it with the tool that installed it.")
	}
	if fault := p.external.fault; fault != nil {
		p.find("etcd, which is no static pod here, does not work: %v.", fault)
		if len(p.getting(Start))+len(p.getting(Renew)) == 0 {
			p.refuse("orchd mends only kubeadm's own etcd. Mend this one with the tool that installed it, and run this again.")
		}
	}
	p.routeAlarms(p.external.alarms, planes, false)
}

func (p *planner) checkFolders(machines []*machine) {
	if apart := filter(machines, func(m *machine) bool { return m.pods[layout.Etcd].Flags["wal-dir"] != "" }); len(apart) > 0 {
		p.refuse("etcd on %s keeps its log apart, with --wal-dir, and orchd moves only whole member folders.", strings.Join(names(apart), ", "))
	}
}
