package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/abridge"
)

// A claimedVolume is the volume behind a claim. The zero value is one that is never attached.
type claimedVolume struct {
	// name is what a Node's status calls it.
	name corev1.UniqueVolumeName
	// unnamed says that it may be attached, under a name that only its in-tree plugin knows.
	unnamed bool
}

// checkDetached fails while a volume is attached that no staying pod accounts for.
func (d *drain) checkDetached(ctx context.Context, attached []corev1.AttachedVolume, staying []*pod) error {
	if len(attached) == 0 {
		return nil
	}
	inUse, unnamed, err := d.volumesOf(ctx, staying)
	if err != nil {
		return err
	}
	var left []string
	for _, volume := range attached {
		if !inUse[volume.Name] {
			left = append(left, string(volume.Name))
		}
	}
	if len(left) > unnamed {
		return fmt.Errorf("volumes are still attached to %s: %s", d.node, abridge.Join(left, ", "))
	}
	return nil
}

func (d *drain) volumesOf(ctx context.Context, pods []*pod) (names map[corev1.UniqueVolumeName]bool, unnamed int, err error) {
	names = map[corev1.UniqueVolumeName]bool{}
	for _, p := range pods {
		if p.finished() {
			continue
		}
		for _, claim := range p.claims {
			key := p.namespace + "/" + claim
			volume, known := d.volumes[key]
			if !known {
				if volume, err = d.client.volumeOf(ctx, p.namespace, claim); err != nil && !apierrors.IsNotFound(err) {
					return nil, 0, fmt.Errorf("finding the volume of claim %s: %w", key, err)
				}
			}
			if volume != (claimedVolume{}) { // a claim without one may yet be bound
				d.volumes[key] = volume
			}
			names[volume.name] = true
			if volume.unnamed {
				unnamed++
			}
		}
	}
	return names, unnamed, nil
}

func (c *Client) volumeOf(ctx context.Context, namespace, claimName string) (claimedVolume, error) {
	claim, err := c.api.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, claimName, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName == "" {
		return claimedVolume{}, err
	}
	volume, err := c.api.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return claimedVolume{}, err
	}
	source := volume.Spec.PersistentVolumeSource
	if csi := source.CSI; csi != nil {
		return claimedVolume{name: corev1.UniqueVolumeName("kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle)}, nil
	}
	return claimedVolume{unnamed: source.Local == nil && source.HostPath == nil && source.NFS == nil}, nil
}
