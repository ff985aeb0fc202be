package rescuestate

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/tools/clientcmd"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueKubeconfigKind(s *site.Site) kit.Kind {
	return onHost("rescue.kubeconfig", "Copies the host's admin.conf into the state folder. It overwrites no kubeconfig.",
		func() state.State {
			return &kubeconfig{step{s, triage.Kubeconfig, "copy admin.conf into the state folder"}}
		})
}

type kubeconfig struct{ step }

func (k *kubeconfig) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	files, err := host.ReadFiles(ctx, k.site.SSH(call.Host), layout.AdminKubeconfig)
	if err != nil {
		return state.Outcome{}, err
	}
	config, err := clientcmd.Load(files[0])
	if err != nil {
		return state.Outcome{}, err
	}
	for _, user := range config.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return state.Outcome{}, state.Permanent(fmt.Errorf("%s would run a program on this machine, so it is not copied", layout.AdminKubeconfig))
		}
	}
	path := filepath.Join(k.site.StateDir(), "admin.conf")
	// The operator may have made that one their own.
	if earlier, err := os.ReadFile(path); err == nil && !bytes.Equal(earlier, files[0]) {
		path = filepath.Join(k.site.StateDir(), "admin-"+call.Run.ID+".conf")
	}
	if err := renameio.WriteFile(path, files[0], 0o600); err != nil {
		return state.Outcome{}, err
	}
	call.Warn("a kubeconfig that works is in %s, and your own is as it was; use it with `export KUBECONFIG=%[1]s`", path)
	return changed("wrote "+path, nil)
}
