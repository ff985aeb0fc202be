package runner

import (
	"orchd/modules/web"
	"orchd/states/site"
)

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
