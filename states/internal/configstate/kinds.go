// Package configstate holds the kinds that change the settings and the certificates of a running cluster.
package configstate

import (
	"time"

	"orchd/engine/state"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{
		kubeadmConfigurableKind(s),
		kubeadmConfiguredKind(s),
		kubeadmPublishedKind(s),
		kubeadmUnpublishedKind(s),
		kubeletHasSettingsKind(s),
		kubeletSettingsKind(s),
		staticPodRestartedKind(s),
		kubeadmRenewableKind(s),
		kubeadmRenewedKind(s),
		kubeadmServedKind(s),
		kubeadmNamesPublishedKind(s),
	}
}

const defaultRevertAfter = 5 * time.Minute

func swapper(s *site.Site, call *state.Call, revertAfter time.Duration) settings.Swapper {
	return settings.Swapper{Runner: s.SSH(call.Host), Keeper: hoststate.Keeper(call), Call: call, RevertAfter: revertAfter}
}

// leftAlone reports whether a pre-check has come to a host that --group or --limit keeps out of the run.
func leftAlone(call *state.Call) bool { return !call.Run.Does(state.Disrupts, call.Host) }
