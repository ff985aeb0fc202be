package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/kube/forecast"
)

const (
	probeLabel     = "orchd.io/probe"
	probeNamespace = metav1.NamespaceDefault
	// probeLife is after how many seconds the kubelet ends a probe pod that nobody came back for.
	probeLife = 900
	nobody    = 65535
)

// ToRunProbe covers a probe pod. A run goes on without.
var ToRunProbe = []Permission{
	{Verb: "create", Resource: "pods", Namespace: probeNamespace},
	{Verb: "get", Resource: "pods", Namespace: probeNamespace},
	{Verb: "delete", Resource: "pods", Namespace: probeNamespace},
}

// ErrProbeRefused says that the API does not admit the probe pod, which is no fault of the Node.
var ErrProbeRefused = errors.New("the probe pod was not admitted")

// A Probe is the state of a Node's probe pod.
type Probe struct {
	Namespace, Name, Address, ContainerID string
	// Trouble is why it is not Running, and Ended says that it never will be.
	Trouble        string
	Running, Ended bool
}

func probeName(node string) string { return "orchd-probe-" + node }

// probePod meets the restricted Pod Security level, and has the limits that a quota may ask for.
func probePod(node, image string) *corev1.Pod {
	size := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:        probeName(node),
			Labels:      map[string]string{probeLabel: "true", "sidecar.istio.io/inject": "false"},
			Annotations: map[string]string{forecast.EvictableAnnotation: "true", "linkerd.io/inject": "disabled"},
		},
		Spec: corev1.PodSpec{
			NodeName:                      node,
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64(probeLife)),
			TerminationGracePeriodSeconds: new(int64(0)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), RunAsGroup: new(int64(nobody)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: "probe", Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
				Resources: corev1.ResourceRequirements{Requests: size("10m", "16Mi"), Limits: size("500m", "64Mi")},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}

// StartProbe gives the Node a new probe pod, in place of any that it has. The caller must call EndProbe, even after an error.
func (c *Client) StartProbe(ctx context.Context, node, image string) error {
	c.marks.made.Store(true)
	pods := c.api.CoreV1().Pods(probeNamespace)
	_, err := persist(ctx, c.timing.blip, func() (*corev1.Pod, error) {
		created, err := pods.Create(ctx, probePod(node, image), metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return nil, errors.Join(err, c.EndProbe(ctx, node))
		}
		return created, err
	})
	// A webhook that does not answer makes an internal error.
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || err != nil && strings.Contains(err.Error(), "webhook") {
		return fmt.Errorf("%w: %w", ErrProbeRefused, err)
	}
	return err
}

// Probe reads the Node's probe pod.
func (c *Client) Probe(ctx context.Context, node string) (Probe, error) {
	probe := Probe{Namespace: probeNamespace, Name: probeName(node)}
	raw, err := c.api.CoreV1().Pods(probeNamespace).Get(ctx, probe.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		probe.Ended, probe.Trouble = true, "somebody deleted it"
		return probe, nil
	}
	if err != nil {
		return probe, fmt.Errorf("reading the probe pod: %w", err)
	}
	p := trimPod(raw)
	probe.Address, probe.Trouble, probe.Ended = raw.Status.PodIP, podTrouble(raw), p.finished()
	probe.Running = p.phase == corev1.PodRunning && probe.Address != ""
	for _, status := range raw.Status.ContainerStatuses {
		if status.Name == "probe" {
			_, probe.ContainerID, _ = strings.Cut(status.ContainerID, "://")
		}
	}
	return probe, nil
}

// EndProbe removes the Node's probe pod at once, whether its kubelet runs or not.
func (c *Client) EndProbe(ctx context.Context, node string) error {
	_, err := persist(ctx, c.timing.outage, func() (struct{}, error) {
		return struct{}{}, c.api.CoreV1().Pods(probeNamespace).Delete(ctx, probeName(node), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing the probe pod %s/%s: %w", probeNamespace, probeName(node), err)
	}
	return nil
}

// endAllProbes removes those that a killed run has left.
func (c *Client) endAllProbes(ctx context.Context) error {
	left, err := persist(ctx, c.timing.blip, func() ([]pod, error) {
		return c.listPods(ctx, probeNamespace, metav1.ListOptions{LabelSelector: probeLabel})
	})
	if apierrors.IsForbidden(err) {
		return nil // such a user cannot have made one
	}
	for i := range left {
		err = errors.Join(err, c.EndProbe(ctx, left[i].node))
	}
	return err
}

func pauseImage(raw *corev1.Node) string {
	for _, image := range raw.Status.Images {
		for _, name := range image.Names {
			if strings.Contains(name, "/pause:") {
				return name
			}
		}
	}
	return ""
}
