package kubestate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"orchd/modules/kube/forecast"
)

func validTopology(key string) error {
	if problems := content.IsLabelKey(key); key != "" && len(problems) > 0 {
		return fmt.Errorf("topology must be the key of a label, such as %s, and %q is none", corev1.LabelTopologyZone, key)
	}
	return nil
}

// knownTopology catches a mistyped label, which would let Nodes of all zones go together. The default may be absent: not every cluster has zones.
func knownTopology(c forecast.Cluster, key string) error {
	if key == "" || key == corev1.LabelTopologyZone || c.Nodes.AnyLabelled(key) {
		return nil
	}
	return fmt.Errorf("topology is %s, but no Node has that label; name one that they have, or leave it empty to let any go together", key)
}
