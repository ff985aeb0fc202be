package runner

import (
	"context"

	"orchd/modules/web"
	"orchd/states"
	"orchd/states/site"
)

// Backups lists the cluster's backups in the folder, newest first. It contacts nothing.
func (r *Runner) Backups(ctx context.Context) ([]states.StoredBackup, error) {
	return call(ctx, r, func(w *workspace) ([]states.StoredBackup, error) {
		if w.connect(ctx) != nil {
			w.openSite(ctx) // A rescue may have no kubeconfig.
		}
		backups, err := states.Backups(w.site, w.cluster.ID)
		return backups, withKind(Failed, err)
	})
}

func (w *workspace) backups() (backups site.Backups) {
	configured := w.config.Backup
	if configured == nil {
		return backups
	}
	backups.Dir = string(configured.Dir)
	if configured.Keep != nil {
		backups.Keep = *configured.Keep
	}
	for _, recipient := range configured.AgeRecipients {
		backups.Recipients = append(backups.Recipients, recipient.Recipient)
	}
	if s3 := configured.S3; s3 != nil {
		backups.S3 = &site.Bucket{
			Endpoint: string(s3.Endpoint), Bucket: s3.Bucket, Prefix: s3.Prefix, Region: s3.Region, CAFile: string(s3.CAFile),
			AccessKey: web.Secret{File: string(s3.AccessKeyFile)}, SecretKey: web.Secret{File: string(s3.SecretKeyFile)},
		}
	}
	return backups
}
