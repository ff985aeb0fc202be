package kubeadm

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

// withConfig begins a script that needs its standard input as the private file $config.
const withConfig = `set -e
config=$(mktemp /run/orchd-kubeadm.XXXXXX)
trap 'rm -f "$config"' EXIT
cat >"$config"
`

// TokenID derives a bootstrap token's public half, so that it can be deleted after any crash.
func TokenID(purpose string) string {
	sum := sha256.Sum256([]byte(purpose))
	return hex.EncodeToString(sum[:3])
}

// CreateToken makes a bootstrap token on a control plane, in place of any other with that ID.
func (s *Setup) CreateToken(ctx context.Context, controlPlane host.Runner, id string, life time.Duration) (string, error) {
	// Without a version, kubeadm would ask the internet for the latest. Without a socket, it may search and find two.
	const config = `apiVersion: %[1]q
kind: InitConfiguration
nodeRegistration: {criSocket: "unix:///dev/null"}
bootstrapTokens: [{token: %[3]q, ttl: %[4]q, description: "Made by orchd for one join"}]
---
apiVersion: %[1]q
kind: ClusterConfiguration
kubernetesVersion: %[2]q
`
	if err := DeleteToken(ctx, controlPlane, id); err != nil {
		return "", err
	}
	token := id + "." + strings.ToLower(rand.Text()[:16])
	_, err := host.Execute(ctx, tokenHider{controlPlane, id}, ssh.Command{
		Script: layout.SearchPath + withConfig + `kubeadm token create --kubeconfig ` + layout.AdminKubeconfig + ` --config "$config" >/dev/null`,
		Stdin:  fmt.Sprintf(config, s.config.APIVersion, s.Version(), token, life),
	})
	if err != nil {
		return "", fmt.Errorf("kubeadm token create: %w", err)
	}
	return token, nil
}

// DeleteToken deletes a bootstrap token through a control plane, if there is one with that ID.
func DeleteToken(ctx context.Context, controlPlane host.Runner, id string) error {
	output, err := host.Execute(ctx, controlPlane, ssh.Command{
		Script: layout.SearchPath + `kubeadm token delete --kubeconfig ` + layout.AdminKubeconfig + ` "$ORCHD_ID"`, Env: map[string]string{"ORCHD_ID": id},
	})
	if err != nil && !strings.Contains(output, `"bootstrap-token-`+id+`" not found`) {
		return fmt.Errorf("kubeadm token delete: %w", err)
	}
	return nil
}

// A tokenHider keeps a token out of what scripts print. It needs only the ID, since the secret does not outlive a crash.
type tokenHider struct {
	host.Runner
	id string
}

func (t tokenHider) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	result, err := t.Runner.Run(ctx, cmd)
	token := regexp.MustCompile(regexp.QuoteMeta(t.id) + `\.[a-z0-9]{16}`)
	result.Stdout, result.Stderr = token.ReplaceAllString(result.Stdout, "***"), token.ReplaceAllString(result.Stderr, "***")
	return result, err
}
