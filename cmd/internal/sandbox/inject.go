package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"orchd/cmd/internal/sandbox/kubesim"
)

func (s *Sandbox) injectAll() (err error) {
	for _, text := range s.options.Faults {
		err = errors.Join(err, s.Inject(text))
	}
	return err
}

// Inject adds a fault, written KIND[=HOST]. Without a host it hits the first worker, or else the first host that it can.
func (s *Sandbox) Inject(text string) error {
	kind, name, _ := strings.Cut(text, "=")
	i := slices.IndexFunc(faults, func(f fault) bool { return f.name == kind })
	if i < 0 {
		return s.injectKube(kind, text)
	}
	victims, err := s.victims(faults[i].scope, name)
	for _, h := range victims {
		err = errors.Join(err, h.inject(faults[i]))
	}
	if err != nil {
		return fmt.Errorf("fault %q: %w", text, err)
	}
	return nil
}

func (s *Sandbox) injectKube(kind, text string) error {
	switch {
	case !slices.ContainsFunc(kubesim.FaultHelp(), func(doc kubesim.FaultDoc) bool { return doc.Name == kind }):
		return fmt.Errorf("fault %q: no such kind; --help lists them", text)
	case s.kube == nil:
		return fmt.Errorf("fault %q: it needs Kubernetes, which --hosts-only leaves out", text)
	}
	return s.kube.Inject(text)
}

func (s *Sandbox) victims(sc scope, name string) ([]*host, error) {
	fitting := slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return !sc.fits(h) || name != "" && h.name != name })
	switch {
	case name != "" && s.byName[name] == nil:
		return nil, fmt.Errorf("there is no host %q; the names are like cp1 and worker1", name)
	case len(fitting) == 0:
		return nil, fmt.Errorf("it needs %s", sc.what)
	case sc.every:
		return fitting, nil
	}
	first := max(slices.IndexFunc(fitting, func(h *host) bool { return h.role == worker }), 0)
	return fitting[first : first+1], nil
}

func (h *host) inject(f fault) error {
	h.mu.Lock()
	h.faults[f.name] = true
	h.mu.Unlock()
	if f.now == nil {
		return nil
	}
	return f.now(h)
}

func (h *host) loseLongAgo() (err error) {
	if h.isNode() {
		err = h.sandbox.kube.Inject("not-ready=" + h.name)
	}
	h.goDark()
	return err
}

func (h *host) becomeSelf() error {
	const file = "/proc/sys/kernel/random/boot_id"
	id, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("this machine has no boot ID: %w", err)
	}
	h.mu.Lock()
	h.bootID = strings.TrimSpace(string(id))
	h.mu.Unlock()
	h.machine.Put(file, string(id), 0o444)
	h.Kubelet(true)
	return nil
}

// stopAnotherMember is the second half of etcd-dies-during. It spares the leader if it can, so that no election follows.
func (s *Sandbox) stopAnotherMember(cordoned *host) {
	var victim *host
	for _, m := range s.members {
		if m.host != cordoned && m.live() != nil && (victim == nil || victim.name == s.leader()) {
			victim = m.host
		}
	}
	if victim != nil {
		s.watch.record(Event{Kind: EventEtcdStopped, Host: victim.name})
		victim.mu.Lock()
		defer victim.mu.Unlock()
		victim.faults[faultEtcdDown] = true
		victim.member.stop()
	}
}
