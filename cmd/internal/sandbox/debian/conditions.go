package debian

const (
	kernelPrefix = "/boot/vmlinuz-"
	firstKernel  = "6.1.0-25-amd64"
	nextKernel   = "6.1.0-26-amd64"
)

// InstallKernel installs a newer kernel, which asks for a reboot.
func (h *Host) InstallKernel() {
	h.Put(kernelPrefix+nextKernel, "", 0o644)
	h.Put(rebootRequired, "*** System restart required ***\n", 0o644)
}

// PinKernel makes the host boot the kernel that it runs now, whatever else is installed.
func (h *Host) PinKernel() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kernelPinned = true
}

// RefuseSudo makes sudo want a password that nobody knows.
func (h *Host) RefuseSudo() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sudoRefused = true
}

// LockApt makes the next calls of apt-get find the lock taken.
func (h *Host) LockApt(calls int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.aptLockedFor = calls
}

// OfferUpdates gives apt newer versions of OpenSSL, the kernel and the kubelet.
func (h *Host) OfferUpdates() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, version := range updates {
		offered := h.packages[name]
		offered.candidate = version
		h.packages[name] = offered
	}
}

// HideRebootSignal makes the host a distribution that has no known way to ask for a reboot.
func (h *Host) HideRebootSignal() {
	h.Put("/etc/os-release", "ID=homemade\nVERSION_ID=1\n", 0o644)
	_ = h.files.Remove(rebootRequired, false) // It may be missing.
}
