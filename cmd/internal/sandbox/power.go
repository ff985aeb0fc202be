package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	shutdownTime     = 20 * time.Millisecond
	slowShutdownTime = 2 * time.Second
	staleReadyTime   = 2 * time.Second
)

func (h *host) firstBoot() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.boot()
	if h.outdated {
		h.machine.InstallKernel()
	}
	return err
}

// boot is called with the lock held.
func (h *host) boot() error {
	h.machine.Boot(h.bootID)
	if err := h.startStaticPods(); err != nil {
		return fmt.Errorf("%s: %w", h.name, err)
	}
	listener, err := net.Listen("tcp", h.endpoint(sshPort))
	if err != nil {
		return fmt.Errorf("%s: %w", h.name, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.listeners[sshPort], h.disconnect = listener, cancel
	go accept(ctx, listener, h.serveSSH)
	return nil
}

func (h *host) startStaticPods() (err error) {
	if h.reset {
		return nil
	}
	if h.member != nil && !h.faults[faultEtcdDown] {
		err = h.member.start()
	}
	if h.offers(apiPort) {
		err = errors.Join(err, h.startControlPlane())
	}
	return err
}

// stop ends some services. It is called with the lock held.
func (h *host) stop(services ...service) {
	for _, s := range services {
		if listener := h.listeners[s]; listener != nil {
			listener.Close()
			delete(h.listeners, s)
		}
	}
}

func (h *host) stopStaticPods() {
	h.stop(apiPort, schedulerPort, controllerManagerPort)
	h.member.stop()
}

// cutPower is called with the lock held.
func (h *host) cutPower() {
	h.stop(sshPort)
	if h.disconnect != nil {
		h.disconnect()
		h.disconnect = nil
	}
	h.machine.Halt()
	h.stopStaticPods()
}

func (h *host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cutPower()
}

// Shutdown is part of debian.Surroundings.
func (h *host) Shutdown(reboot bool) {
	s := h.sandbox
	s.shutdownOrdered(h, reboot)
	delay := shutdownTime
	if h.has(faultSlowShutdown) {
		delay = slowShutdownTime
	}
	s.after(delay, func() {
		s.takeDown(h, h.goDark)
		if reboot {
			s.after(s.options.RebootTime, h.comeBack)
		}
	})
}

func (h *host) goDark() {
	h.mu.Lock()
	h.cutPower()
	h.mu.Unlock()
	h.Kubelet(false)
}

func (h *host) comeBack() {
	s := h.sandbox
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.faults[faultNeverReturns] || h.faults[faultDown] || s.ctx.Err() != nil {
		return
	}
	h.bootID = newBootID()
	if h.faults[faultNewHostKey] {
		h.key = newHostKey()
	}
	h.faults[faultSchedulerDown] = h.faults[faultSchedulerDownAfterReboot]
	s.watch.record(Event{Kind: EventBoot, Host: h.name})
	if err := h.boot(); err != nil {
		s.watch.violate("the sandbox failed to boot %v", err)
		return
	}
	var late time.Duration
	if h.faults[faultStaleReady] {
		late = staleReadyTime
	}
	s.after(late, func() { h.Kubelet(h.machine.KubeletRunning()) })
}

// Kubelet is part of debian.Surroundings.
func (h *host) Kubelet(running bool) {
	if !h.isNode() {
		return
	}
	h.mu.Lock()
	bootID, on := h.bootID, h.disconnect != nil
	h.mu.Unlock()
	if running && on {
		h.sandbox.kube.NodeUp(h.name, bootID)
	} else {
		h.sandbox.kube.NodeDown(h.name)
	}
}

// Reset is part of debian.Surroundings.
func (h *host) Reset() {
	h.sandbox.watch.record(Event{Kind: EventReset, Host: h.name})
	h.sandbox.takeDown(h, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.reset = true
		h.stopStaticPods()
	})
}

// Log is part of debian.Surroundings.
func (h *host) Log(line string) {
	h.sandbox.watch.record(Event{Kind: EventLog, Host: h.name, Text: line})
}
