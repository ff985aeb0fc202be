package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states"
)

const (
	day = 24 * time.Hour
	// expiringSoon is as in the pre-check of a roll.
	expiringSoon     = 30 * day
	defaultBackupAge = 2 * day
)

// A statusReport gathers what a status says beside staleness.
type statusReport struct {
	*workspace
	view.Status
	hosts []*state.Host
	audit *discover.Audit
}

func (r *statusReport) problem(kind, host, remedy, format string, args ...any) {
	r.Problems = append(r.Problems, view.Problem{Kind: kind, Host: host, Message: r.masker.Mask(fmt.Sprintf(format, args...)), Remedy: remedy})
}

func (r *statusReport) unchecked(format string, args ...any) {
	r.Cluster.Unchecked = append(r.Cluster.Unchecked, r.masker.Mask(fmt.Sprintf(format, args...)))
}

func (r *statusReport) noteHosts() {
	for _, h := range r.hosts {
		switch {
		case h.Maintenance != "":
		case h.Down == "quarantined":
			r.problem("down", h.Name, fmt.Sprintf("mend it, then: kubectl uncordon %s", h.Name), "it is quarantined")
		case h.Down != "":
			r.problem("down", h.Name, fmt.Sprintf("bring it back, or give it up: orchd remove %s --force", h.Name), "it is down: %s", h.Down)
		case h.LoginError != "":
			r.problem("login", h.Name, "orchd doctor", "commands cannot run on it: %s", h.LoginError)
		case h.Unfinished && !slices.ContainsFunc(r.Cluster.Runs, func(run view.RunStatus) bool { return run.State == view.StatusRunning }):
			r.problem("unfinished", h.Name, "orchd resume; or take the change back: orchd rollback; or keep it: orchd run update --limit "+h.Name,
				"a run has left it cordoned")
		}
	}
}

// noteSkew holds every version against the newest, which is where an upgrade that stopped was going.
func (r *statusReport) noteSkew(all []*state.Host) {
	facts := map[string]string{"control_plane_version": "its control plane", "kubelet_version": "its kubelet"}
	var newest *upgrade.Version
	for _, h := range all {
		for fact := range facts {
			if version := upgrade.Oldest(h.Facts[fact]); version != nil && (newest == nil || newest.LessThan(version)) {
				newest = version
			}
		}
	}
	for _, h := range r.hosts {
		for _, fact := range slices.Sorted(maps.Keys(facts)) {
			if version := upgrade.Oldest(h.Facts[fact]); version != nil && version.LessThan(newest) {
				r.problem("skew", h.Name, "orchd run upgrade version="+newest.String(), "%s is at %s, and others are at %s", facts[fact], version, newest)
			}
		}
	}
}

func (r *statusReport) noteCertificates() {
	for _, h := range r.hosts {
		found := r.audit.Hosts[h.Name]
		if found == nil {
			continue
		}
		if found.Unreadable != nil {
			r.problem("certificate", h.Name, "put the file back from a backup", "a certificate cannot be read: %v", found.Unreadable)
		}
		told := map[string]bool{}
		for _, c := range slices.SortedFunc(slices.Values(found.Certificates), func(a, b kubeadm.Certificate) int { return a.Expires.Compare(b.Expires) }) {
			if first := r.Cluster.Certificate; first == nil || c.Expires.Before(first.Expires) {
				r.Cluster.Certificate = &view.CertificateStatus{Host: h.Name, Path: c.Path, Expires: c.Expires.UTC()}
			}
			remedy := c.Renewal
			if c.Name != "" && h.HasRole(state.RoleControlPlane) {
				remedy = "orchd run renew-certs"
			}
			if isDue(c) && !told[remedy] {
				told[remedy] = true
				r.problem("certificate", h.Name, remedy, "the certificate %s %s", c.Path, expiry(c.Expires))
			}
		}
	}
	if r.kube == nil {
		return
	}
	if c := r.kube.ClientCertificate(); c != nil && isDue(kubeadm.Certificate{Expires: c.NotAfter, X509: c, Rotates: true}) {
		r.problem("kubeconfig", "", "orchd run renew-certs, then on a control plane: sudo cat /etc/kubernetes/admin.conf",
			"the certificate of the kubeconfig in use %s", expiry(c.NotAfter))
	}
}

// isDue leaves one that may be short-lived on purpose until a tenth of its life is left, by when a kubelet would have replaced it.
func isDue(c kubeadm.Certificate) bool {
	if c.Rotates {
		return time.Until(c.Expires) < min(expiringSoon, c.Expires.Sub(c.X509.NotBefore)/10)
	}
	return time.Until(c.Expires) < expiringSoon
}

func expiry(moment time.Time) string {
	if time.Until(moment) <= 0 {
		return "expired on " + moment.UTC().Format(time.DateOnly)
	}
	return "expires on " + moment.UTC().Format(time.DateOnly)
}

func (r *statusReport) noteDrift() {
	const reconfigure = "orchd run reconfigure"
	switch {
	case r.audit.PillarAtFault():
		r.problem("drift", "", "mend it, then: orchd plan reconfigure", "%v", r.audit.NoConfiguration)
	case r.audit.NoConfiguration != nil:
		r.unchecked("the settings of control planes and kubelets: %v", r.audit.NoConfiguration)
	}
	for _, difference := range r.audit.Unpublished {
		r.problem("drift", "", reconfigure, "the pillar differs from %s", difference)
	}
	unknown := map[string][]string{}
	for i, h := range r.hosts {
		found := r.audit.Hosts[h.Name]
		if found == nil {
			continue
		}
		for _, drift := range found.Describe(h) {
			r.Nodes[i].Drift = append(r.Nodes[i].Drift, r.masker.Mask(drift))
		}
		if len(found.EditedFiles) > 0 {
			r.problem("drift", h.Name, "orchd run update drift=true", "not as the spec says: %s", abridge.Join(found.EditedFiles, ", "))
		}
		if remedy := reconfigure; len(h.Drift) > 0 {
			if found.EditedSettings {
				remedy = "put what is to stay into the pillar, then: " + reconfigure + " discard_edits=true"
			}
			r.problem("drift", h.Name, remedy, "not as the cluster's configuration says: %s", strings.Join(h.Drift, "; "))
		}
		if h.DriftUnknown != "" && r.audit.NoConfiguration == nil {
			unknown[h.DriftUnknown] = append(unknown[h.DriftUnknown], h.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(unknown)) {
		r.unchecked("the settings of %s: %s", abridge.Join(unknown[why], ", "), why)
	}
}

// noteBackup asks for none of a site that has neither taken nor configured any: it may have other means.
func (r *statusReport) noteBackup() {
	const remedy = "orchd run backup"
	path, taken, err := states.LastBackup(r.site)
	maxAge := defaultBackupAge
	if r.config.Backup != nil {
		maxAge = cmp.Or(r.config.Backup.MaxAge, maxAge)
	}
	switch {
	case err != nil:
		r.problem("backup", "", "mend the folder, then: "+remedy, "the backups cannot be listed: %v", err)
	case path != "":
		if r.Cluster.Backup = (&view.BackupStatus{Path: path, Taken: taken}); time.Since(taken) > maxAge {
			r.problem("backup", "", remedy, "the last backup is %s old", view.Age(time.Since(taken)))
		}
	case r.config.Backup != nil:
		r.problem("backup", "", remedy, "there is no backup")
	}
}
