package triage

import (
	"maps"
	"path"
	"slices"
	"strings"

	"orchd/modules/etcd"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/etcddata"
)

// refound makes a new etcd cluster of the control planes that answer: from the survivors, or without any from the backup.
func (p *planner) refound(s sorting, silent, survivors []*machine) {
	founders := filter(p.controlPlanes(), func(m *machine) bool { return m.reached() && !slices.Contains(s.strangers, m) })
	if !p.Restore && slices.ContainsFunc(survivors, func(m *machine) bool { return m.member.unknown != nil }) {
		p.refuse("The newest data may be that which cannot be judged. Stop that member, or mend what keeps its files from being read, and run this again.")
	}
	if blocked := filter(slices.Concat(founders, s.strangers), func(m *machine) bool { return !m.usable() }); len(blocked) > 0 {
		p.refuse("etcd must be founded anew, and first %s must be mended by hand; no data is touched.", list(blocked))
	}
	p.fence(silent)
	p.checkFolders(founders)
	var size int64
	if len(survivors) > 0 && (p.backup == nil || p.checkOrigin() != nil || p.backup.Data.Revision <= p.lead.member.data.Revision) {
		p.fromSurvivors(survivors)
		size = p.lead.member.data.Size
	} else if p.fromBackup(founders) {
		size = p.backup.Data.Size
	}
	p.found(founders, size)
	for _, m := range s.sound {
		if m.member.quorate {
			m.note(WorkedFact, "true")
		}
	}
	p.Undo = "`orchd rollback` puts the old data back."
	if !slices.ContainsFunc(founders, func(m *machine) bool { return m.member.folder != "" }) {
		p.Undo = "No host has old data on its disk to go back to."
	}
}

func (p *planner) found(founders []*machine, size int64) {
	const twoLogs = 128 << 20
	for _, m := range founders {
		if need := 2*size + twoLogs; m.free < need {
			p.refuse("%s has %d MiB free in %s, and needs %d to keep the old data beside the new.", m.Name, m.free>>20, m.dataDir(), need>>20)
		}
	}
	give(founders, Halt, Found, Start)
	p.restartKubelets()
}

func (p *planner) restartKubelets() {
	give(filter(p.machines, func(m *machine) bool { return m.usable() && !m.isBare() && !m.isControlPlane() }), Restart)
}

// fence keeps the old members that do not answer from being a second cluster.
func (p *planner) fence(silent []*machine) {
	if alive := filter(silent, p.answersByDetour); len(alive) > 0 {
		p.refuse("etcd runs on %s, where orchd cannot log in to stop it. Mend the login, or switch the host off.", list(alive))
		return
	}
	unfenced := filter(silent, func(m *machine) bool { return !slices.Contains(p.Fenced, m.Name) })
	if len(unfenced) > 0 && !p.HasFenceHook {
		p.refuse("%s may still run etcd, and a new cluster beside that would make two. Best bring back what is down, which loses nothing. "+
			"Or make sure that it is off, and add fenced=%s.", list(unfenced), strings.Join(names(silent), ","))
	}
	give(unfenced, Fence)
	if len(silent) > 0 {
		p.lose("The members on %s. Afterwards `orchd remove HOST --force` gives up such a host, or `orchd rescue` joins it afresh once it is back.", list(silent))
	}
}

func (p *planner) fromSurvivors(survivors []*machine) {
	give(survivors, Survive)
	for _, m := range survivors {
		m.note(FolderFact, m.member.folder)
	}
	whole := filter(survivors, func(m *machine) bool { return m.member.data != nil && m.member.data.LogFault == nil })
	// A write is acknowledged once a majority has it.
	if voters := len(p.roster()); len(whole) <= voters-etcd.Majority(voters) {
		p.lose("Only a write that never reached %s: usually none, unless it was cut off before the others failed.", list(survivors))
	}
}

// fromBackup reports whether there is one to go back to.
func (p *planner) fromBackup(founders []*machine) bool {
	if p.backup == nil {
		p.refuse("It takes a backup, but %v.", p.noBackup)
		return false
	}
	if err := p.checkOrigin(); err != nil {
		p.refuse("%v.", err)
		return false
	}
	data := p.backup.Data
	usual := data.InEtcd("") == "/registry/" && strings.Contains(data.Configuration(), "dataDir: "+layout.EtcdDataDir+"\n")
	for _, m := range founders {
		if !usual && !p.Restore && !m.isBare() && (m.pods[layout.Etcd].fault != nil || m.pods[layout.APIServer].fault != nil) {
			p.refuse("Without its manifests, orchd cannot tell where the data of %s is, which may be whole. Put them back from the backup, and run this again.", m.Name)
		}
		if tag := m.pods[layout.Etcd].Tag(); etcddata.Minor(tag) != 0 && etcddata.Minor(tag) < etcddata.Minor(data.Version) {
			p.refuse("%s is from etcd %s, and %s runs %s, which cannot read that.", p.backup.Path, data.Version, m.Name, tag)
		}
		lacking := slices.DeleteFunc(data.EncryptionKeys(), func(name string) bool { return slices.Contains(m.encryptionKeys, name) })
		if len(lacking) > 0 && !p.lacksFiles(m) {
			p.refuse("The API server on %s could not read %s: first add the encryption keys %s to its configuration.", m.Name, p.backup.Path, strings.Join(lacking, ", "))
		}
	}
	if p.newerSnapshot != "" && !p.backupIsNamed {
		p.find("The snapshot %s is newer than the backup. To go back to that instead, add backup=%[1]s.", p.newerSnapshot)
	}
	p.lose("All that has been written since %s was taken.", path.Base(p.backup.Path))
	if p.today != nil {
		difference := etcddata.Going(*p.today, data.Objects)
		parts := map[string][]string{"Lost": difference.Lost, "Return to an older state": difference.Older, "Come back": difference.Back}
		for _, what := range slices.Sorted(maps.Keys(parts)) {
			for _, line := range parts[what] {
				p.lose("%s: %s", what, line)
			}
		}
	}
	give(founders[:min(1, len(founders))], Tidy)
	return true
}

// routeUndo puts back what a rescue or a restore has set aside.
func (p *planner) routeUndo() {
	run := p.Undoes
	marked := func(mark string) []*machine {
		return filter(p.machines, func(m *machine) bool { return slices.Contains(m.marks, path.Join(run, mark)) })
	}
	for _, m := range p.machines {
		m.Remedies = nil
	}
	prepared, swapped := marked(""), marked("swapped")
	if len(swapped) == 0 {
		p.refuse("Run %s has set aside no data that could go back: a member that was replaced is no part of etcd any more. "+
			"The files that it replaced are on the hosts, in %s/%[1]s. If it stopped half way, `orchd rescue` goes on from there.", run, KeptDir)
		return
	}
	if len(marked("undone")) == len(swapped) {
		p.find("Run %s has been taken back already. If that has stopped half way, `orchd rescue` goes on from there.", run)
		return
	}
	if len(marked("old")) == 0 {
		p.refuse("No host has data from before run %s: there was none, or its folder has been removed.", run)
	}
	others := filter(p.controlPlanes(), func(m *machine) bool {
		_, listed := m.entryIn(p.roster())
		return listed && !slices.Contains(prepared, m)
	})
	if blocked := slices.Concat(others, filter(prepared, func(m *machine) bool { return !m.usable() })); len(blocked) > 0 && len(swapped) == len(prepared) {
		p.refuse("The data of %s cannot be put back with the others', since it is down or has joined since run %s, and that would make two clusters.", list(blocked), run)
	}
	p.lose("All that has been written since run %s.", run)
	p.Undo = "Today's data stays on the hosts, in orchd/ under etcd's folder."
	for _, m := range prepared {
		m.note(UndoesFact, run)
	}
	survivors := filter(marked("worked"), func(m *machine) bool { return slices.Contains(marked("old"), m) })
	if len(survivors) == 0 || len(swapped) < len(prepared) {
		p.find("The cluster did not work before run %s, or that has not finished; so the old folders go back as they were.", run)
		give(prepared, Halt, PutBack, Start)
		return
	}
	// As they were, they would have a lower revision than every watch has seen by now.
	for _, m := range survivors {
		m.note(FolderFact, path.Join(m.dataDir(), "orchd", run, "old"))
	}
	give(survivors, Survive)
	var size int64
	if p.lead != nil {
		size = p.lead.member.data.Size
	}
	p.found(prepared, size)
}
