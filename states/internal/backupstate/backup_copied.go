package backupstate

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func backupCopiedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name: "backup.copied",
		Doc:  "Copies the run's backup to the bucket under `backup.s3` in the config, if there is one, and removes the oldest there.",
		New:  func() state.State { return &copied{site: s, Timeout: time.Hour} },
	}
}

type copied struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long it may take."`

	site *site.Site
}

func (c *copied) Validate() error { return kit.Positive("timeout", c.Timeout) }

func (c *copied) Check(_ context.Context, call *state.Call) (state.Verdict, error) {
	backups := c.site.Backups()
	if backups.S3 == nil {
		return kit.Satisfied("no bucket is configured")
	}
	if len(backups.Recipients) == 0 {
		call.Warn("the copy in the bucket holds the cluster's keys and Secrets as they are; backup.age_recipients encrypts it")
	}
	_, err := connect(backups.S3)
	return state.Verdict{Note: "copy it to the bucket " + backups.S3.Bucket}, err
}

func (c *copied) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	backups, err := seriesOf(c.site)
	if err != nil {
		return state.Outcome{}, err
	}
	client, err := connect(backups.S3)
	if err != nil {
		return state.Outcome{}, err
	}
	bucket, folder, name := backups.S3.Bucket, strings.TrimPrefix(path.Clean("/"+backups.S3.Prefix)+"/", "/"), backups.name(call.Run.ID)
	folder = strings.TrimPrefix(folder, "/")
	// By the checksum the server refuses a copy that arrives damaged.
	_, err = client.FPutObject(ctx, bucket, folder+name, backups.path(call.Run.ID), minio.PutObjectOptions{SendContentMd5: true})
	// Hanging up may itself draw an empty 200 from a server that was silent.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return state.Outcome{}, fmt.Errorf("%s is saved, but not copied to the bucket %s: %w", backups.path(call.Run.ID), bucket, err)
	}
	var names []string
	for object := range client.ListObjects(ctx, bucket, minio.ListObjectsOptions{Prefix: folder + backups.prefix}) {
		names, err = append(names, strings.TrimPrefix(object.Key, folder)), errors.Join(err, object.Err)
	}
	for _, old := range backups.surplus(names, name) {
		err = errors.Join(err, client.RemoveObject(ctx, bucket, folder+old, minio.RemoveObjectOptions{}))
	}
	if err != nil {
		call.Warn("old backups were not removed from the bucket: %v", err)
	}
	return state.Outcome{Changed: true, Note: "copied to s3://" + bucket + "/" + folder + name}, nil
}

// connect contacts nothing.
func connect(s3 *site.Bucket) (*minio.Client, error) {
	if s3 == nil {
		return nil, state.Permanent(errors.New("the config has no backup.s3 any more"))
	}
	endpoint, err := url.Parse(s3.Endpoint)
	if err != nil {
		return nil, state.Permanent(err)
	}
	access, accessErr := s3.AccessKey.Read()
	secret, secretErr := s3.SecretKey.Read()
	transport, transportErr := minio.DefaultTransport(true)
	if err := errors.Join(accessErr, secretErr, transportErr); err != nil {
		return nil, state.Permanent(fmt.Errorf("backup.s3: %w", err))
	}
	if s3.CAFile != "" {
		bundle, err := os.ReadFile(s3.CAFile)
		if transport.TLSClientConfig.RootCAs = x509.NewCertPool(); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, state.Permanent(errors.Join(fmt.Errorf("backup.s3: %s holds no PEM certificate", s3.CAFile), err))
		}
	}
	return minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(access, secret, ""), Secure: endpoint.Scheme == "https", Region: s3.Region, Transport: transport, MaxRetries: 3,
	})
}
