package config

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/agessh"
)

// Backup says where `orchd run backup` saves.
type Backup struct {
	Dir           Path          `yaml:"dir" doc:"The folder; by default backups in the state folder."`
	Keep          *int          `yaml:"keep" doc:"How many backups of this cluster to keep, in the folder and in the bucket; by default 14."`
	MaxAge        time.Duration `yaml:"max_age" doc:"How old the last backup may be before status calls that a problem; by default 2d."`
	AgeRecipients []Recipient   `yaml:"age_recipients" doc:"The public keys, of age or of SSH, to which a backup is encrypted."`
	S3            *S3           `yaml:"s3" doc:"A bucket that gets a copy."`
}

// Vet refuses to keep no backup.
func (b *Backup) Vet() error {
	if b.Keep != nil && *b.Keep < 1 {
		return errors.New("keep must be at least 1")
	}
	return nil
}

// S3 describes a bucket.
type S3 struct {
	Endpoint      Server `yaml:"endpoint" arg:"required" doc:"The server, as a URL or as HOST[:PORT] for HTTPS."`
	Bucket        string `yaml:"bucket" arg:"required" doc:"The bucket, which must exist."`
	Prefix        string `yaml:"prefix" doc:"A folder in the bucket."`
	Region        string `yaml:"region" doc:"The region; by default the server is asked."`
	AccessKeyFile Path   `yaml:"access_key_file" arg:"required" doc:"A file that holds the access key."`
	SecretKeyFile Path   `yaml:"secret_key_file" arg:"required" doc:"A file that holds the secret key."`
	CAFile        Path   `yaml:"ca_file" doc:"The CA bundle; by default the system's."`
}

// A Server is a URL without a path.
type Server string

// UnmarshalText takes a bare host for HTTPS.
func (s *Server) UnmarshalText(text []byte) error {
	address := strings.TrimSuffix(string(text), "/")
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	if err := new(URL).UnmarshalText([]byte(address)); err != nil {
		return err
	}
	if parsed, _ := url.Parse(address); parsed.Path != "" || parsed.User != nil {
		return errors.New("expected only the server; the bucket, the prefix and the credentials have their own keys")
	}
	*s = Server(address)
	return nil
}

// A Recipient is a public key.
type Recipient struct{ age.Recipient }

// UnmarshalText takes one of age or of SSH.
func (r *Recipient) UnmarshalText(text []byte) (err error) {
	if key := strings.TrimSpace(string(text)); strings.HasPrefix(key, "ssh-") {
		r.Recipient, err = agessh.ParseRecipient(key)
	} else {
		r.Recipient, err = age.ParseX25519Recipient(key)
	}
	if err != nil {
		return errors.New("expected a public key: age1... as age-keygen prints it, ssh-ed25519 or ssh-rsa")
	}
	return nil
}
