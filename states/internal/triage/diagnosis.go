package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/abridge"
)

// A Diagnosis says what is wrong and what to do, in sentences for the operator and in the Remedies of the hosts.
type Diagnosis struct {
	// Cluster is the ID of the one that the hosts belong to, if any.
	Cluster string
	Hosts   []*state.Host
	// Works says that etcd has its quorum, and that an API server is ready.
	Works bool

	Findings, Route, Loses []string
	Undo                   string
	// Refusals say why there is no safe route. No host has a remedy then.
	Refusals []string
}

// The remedies, as orch/rescue.yaml knows them.
const (
	Fence      = "fence"
	Halt       = "halt"
	Survive    = "survive"
	Furnish    = "furnish"
	Found      = "found"
	PutBack    = "put-back"
	Retire     = "retire"
	Renew      = "renew"
	Start      = "start"
	Mend       = "mend"
	MakeRoom   = "make-room"
	Replace    = "replace"
	Restart    = "restart"
	Tidy       = "tidy"
	Prove      = "prove"
	Kubeconfig = "kubeconfig"
)

// The facts that a diagnosis leaves on the hosts, for the steps.
const (
	NodeFact    = "node_name"
	AddressFact = "node_address"
	SkewFact    = "clock_skew"
	UnitsFact   = "stopped_units"
	ClusterFact = "cluster_id"

	FolderFact   = "etcd_folder"    // where a survivor's data is
	QuorateFact  = "etcd_quorate"   // its member was in a quorum
	WorkedFact   = "etcd_worked"    // and was sound too
	CorruptFact  = "etcd_corrupt"   // its data differs from the others'
	OpenOnlyFact = "etcd_open_only" // its data is only in files that have been deleted
	UndoesFact   = "undoes"         // the run that is taken back

	ConfigurationFact = "kubeadm_configuration"
	EncryptsFact      = "encrypts" // objects in etcd are encrypted
	BackupFact        = "backup"
	IdentityFact      = "backup_identity"
	BareFact          = "bare"  // it lacks the cluster's keys
	DonorFact         = "donor" // a control plane that has them
)

// sentences has what each remedy does, in the order of the route.
var sentences = []struct{ remedy, text string }{
	{Fence, "Run the fence hook for %s."},
	{Halt, "Stop the kubelet and the control plane on %s."},
	{Survive, "Go on from the newest log of %s."},
	{Furnish, "Give %s the keys and manifests that are missing or cannot be read."},
	{Found, "Found etcd anew on %s, with a higher revision, and set the old data aside."},
	{PutBack, "Put the old data back on %s, and set today's aside."},
	{Retire, "Take the control plane's manifests away from %s."},
	{Renew, "Renew the certificates on %s, the kubelet's too."},
	{Start, "Start what is stopped on %s."},
	{MakeRoom, "Compact etcd, defragment it on %s, and lift the alarm."},
	{Replace, "Set the data of %s aside, and join etcd afresh, one at a time."},
	{Mend, "Wait for the control plane on %s. If a pod does not come up, restart it with the kubelet, and then put its last good manifest back."},
	{Kubeconfig, "Copy the admin.conf of %s into the state folder."},
	{Restart, "Restart the kubelet on %s."},
	{Tidy, "Through %s, lift the cordons that orchd had made at the time of the backup."},
	{Prove, "See a new pod start on %s."},
}

// A planner turns a survey into a Diagnosis. It does no I/O.
type planner struct {
	*survey
	Diagnosis
	// byHand counts the findings that only the operator can mend.
	byHand int
}

func (v *survey) plan() *Diagnosis {
	p := &planner{survey: v}
	slices.SortStableFunc(p.machines, func(a, b *machine) int { return cmp.Compare(a.Name, b.Name) })
	p.Cluster = p.cluster()
	if p.judgeHosts(); p.backupIsNamed && p.backup == nil {
		p.refuse("%v.", p.noBackup)
	} else if p.backupIsNamed && p.checkOrigin() != nil {
		p.refuse("%v.", p.checkOrigin())
	}
	switch {
	case len(p.Refusals) > 0:
	case p.Undoes != "":
		p.routeUndo()
	case p.external != nil:
		p.routeExternal()
	default:
		p.routeData()
	}
	p.routePods()
	p.conclude()
	return &p.Diagnosis
}

func (p *planner) find(format string, args ...any) {
	p.Findings = append(p.Findings, fmt.Sprintf(format, args...))
}

func (p *planner) refuse(format string, args ...any) {
	p.Refusals = append(p.Refusals, fmt.Sprintf(format, args...))
}

func (p *planner) lose(format string, args ...any) {
	p.Loses = append(p.Loses, fmt.Sprintf(format, args...))
}

func give(machines []*machine, remedies ...string) {
	for _, m := range machines {
		m.give(remedies...)
	}
}

func (m *machine) give(remedies ...string) {
	m.Remedies = append(slices.DeleteFunc(m.Remedies, func(r string) bool { return slices.Contains(remedies, r) }), remedies...)
}

func (m *machine) gets(remedy string) bool { return slices.Contains(m.Remedies, remedy) }

func (p *planner) getting(remedy string) []*machine {
	return filter(p.machines, func(m *machine) bool { return m.gets(remedy) })
}

func names(machines []*machine) []string {
	all := make([]string, len(machines))
	for i, m := range machines {
		all[i] = m.Name
	}
	return all
}

func list(machines []*machine) string {
	all := names(machines)
	for i, m := range machines {
		if node := m.nodeName(); node != m.Name {
			all[i] += " (" + node + ")"
		}
	}
	return abridge.Join(all, ", ")
}

// findEach makes one finding of what several hosts have in common. about returns "" for a host that is fine.
func (p *planner) findEach(machines []*machine, about func(*machine) string) {
	var texts []string
	hosts := map[string][]*machine{}
	for _, m := range machines {
		if text := about(m); text != "" {
			if hosts[text] = append(hosts[text], m); len(hosts[text]) == 1 {
				texts = append(texts, text)
			}
		}
	}
	for _, text := range texts {
		p.find("%s: %s.", list(hosts[text]), strings.TrimSuffix(text, "."))
	}
}

func (p *planner) conclude() {
	idle := !slices.ContainsFunc(p.machines, func(m *machine) bool { return len(m.Remedies) > 0 })
	if idle && len(p.Refusals) == 0 && p.Undoes == "" && (p.byHand > 0 || !p.Works) {
		p.refuse("orchd cannot mend that, and touches no data. Mend it by hand, and run this again.")
	}
	for _, m := range p.machines {
		if len(p.Refusals) > 0 {
			m.Remedies = nil
		}
		if m.isControlPlane() {
			if m.Roles, m.Spare, m.MayBecome = []string{state.RoleControlPlane}, false, nil; p.external == nil {
				m.Roles = append(m.Roles, state.RoleEtcd)
			}
		} else if m.HasRole(state.RoleControlPlane) {
			m.Roles = []string{state.RoleWorker}
		}
		if len(m.Remedies) > 0 {
			p.leaveFacts(m)
		}
		p.Hosts = append(p.Hosts, m.Host)
	}
	if len(p.Refusals) > 0 || idle {
		p.Route, p.Loses, p.Undo = nil, nil, ""
		return
	}
	if p.backupIsNamed && len(p.getting(Survive)) > 0 {
		p.find("Newer data than the backup's survives, and is kept. `orchd run restore` would go back to the backup.")
	}
	for _, s := range sentences {
		if s.remedy == Survive && len(p.getting(Found)) > 0 && len(p.getting(Survive)) == 0 {
			p.Route = append(p.Route, fmt.Sprintf("Go back to %s.", p.backup))
		}
		if hosts := p.getting(s.remedy); len(hosts) > 0 {
			p.Route = append(p.Route, fmt.Sprintf(s.text, list(hosts)))
		}
	}
	p.Undo = cmp.Or(p.Undo, "No data is touched. Each file that is replaced is kept on its host, under "+KeptDir+".")
}

// KeptDir has a folder for each rescue, with the files that it has replaced.
const KeptDir = "/var/lib/orchd/rescue"

func (p *planner) leaveFacts(m *machine) {
	m.note(NodeFact, m.nodeName())
	m.note(SkewFact, m.skew.String())
	m.note(UnitsFact, strings.Join(m.stopped, " "))
	if !m.isControlPlane() {
		return
	}
	m.note(ClusterFact, p.Cluster)
	if p.noBackup == nil {
		m.note(BackupFact, p.Backup.Path)
		m.note(IdentityFact, p.Backup.Identity)
	}
	if objects := p.objects(); objects != nil {
		if m.note(ConfigurationFact, objects.Configuration()); len(objects.EncryptionKeys()) > 0 {
			m.note(EncryptsFact, "true")
		}
	}
}
