package runner

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"orchd/modules/etcd"
	"orchd/states"
)

// explainOutage adds the way out to a refusal that comes before any pre-check could say it, because the API does not answer.
func (w *workspace) explainOutage(j *job, err error) error {
	if kindOf(err) != Refused {
		return err
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("%w\nThe certificate %s (%s) has expired: `orchd rescue` renews it, and the others",
			err, invalid.Cert.Subject.CommonName, strings.Join(invalid.Cert.DNSNames, ", "))
	}
	if etcd.RefusesWrites(err) {
		return fmt.Errorf("%w\netcd has raised an alarm, which `etcdctl alarm list` shows. `orchd rescue` mends its cause; or, if one member is at fault, `orchd remove HOST --force` removes it and its alarm", err)
	}
	if !j.needs.Takeover {
		return err
	}
	return fmt.Errorf("%w\nIf only the kubeconfig's server is down, use a kubeconfig that names another.\n"+
		"If etcd has lost its quorum, no member can be removed: bring members back, or run `orchd rescue`, which goes on from a survivor, from a backup, or from %s",
		err, w.newestSnapshot())
}

// newestSnapshot goes by this cluster's runs, since etcd cannot be asked which snapshots are its own.
func (w *workspace) newestSnapshot() string {
	for run := range w.clusterRuns {
		if path := states.SnapshotOf(w.site, run.ID); path != "" {
			return "the newest snapshot, " + path
		}
	}
	return "a snapshot (no run in " + w.store.Dir + " has saved one of this cluster)"
}
