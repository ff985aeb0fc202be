package site

import (
	"filippo.io/age"

	"orchd/modules/web"
)

// Backups says where backups go. What is zero has its default.
type Backups struct {
	Dir        string
	Keep       int
	Recipients []age.Recipient
	S3         *Bucket
}

// A Bucket is one of an S3 server. Endpoint is a URL.
type Bucket struct {
	Endpoint, Bucket, Prefix, Region, CAFile string
	AccessKey, SecretKey                     web.Secret
}

// Backups returns those options.
func (s *Site) Backups() Backups { return s.options.Backups }
