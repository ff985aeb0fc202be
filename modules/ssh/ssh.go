// Package ssh runs scripts on hosts, and opens connections through them.
package ssh

import "errors"

// Login says how to log in. A zero field falls back to Options.Login, then to the SSH config.
type Login struct {
	ConfigFile, User, IdentityFile, KnownHostsFile, SudoPasswordFile string
	Port                                                             int
	// Sudo nil means: unless the user is root.
	Sudo *bool
}

// A Target is a host to dial: as `ssh Name` would where the SSH config gives it a HostName, else at Address.
// A Pinned address comes from orchd's own config, and wins over the SSH config.
type Target struct {
	Name, Address string
	Pinned        bool
	Login         Login
}

// Options configure a Pool.
type Options struct {
	Login Login
	// Prompt asks the operator for a passphrase or a password. It is nil off a terminal.
	Prompt func(question string) (string, error)
	// Warn reports a directive that is not supported, and the like.
	Warn func(message string)
}

// A Command is a POSIX sh script. Nothing in it appears in a process list.
type Command struct {
	Script string
	Env    map[string]string
	Stdin  string
	// Receipt, if set, names this execution: the script then outlives the connection, and running
	// the same Receipt again waits for it and returns its result instead of starting it anew.
	Receipt string
	// MayHaveStarted says that an earlier call may have started this Receipt, in the boot BootID.
	MayHaveStarted bool
	BootID         string
	// Waiting, if set, is told when Run has lost the host of a Receipt and dials again.
	Waiting func(what string)
	// OutputLimit is how many bytes of each stream are kept. Zero means DefaultOutputLimit.
	OutputLimit int
}

// DefaultOutputLimit is how many bytes of each stream a Result holds, unless the Command asks for more.
const DefaultOutputLimit = 64 << 10

// A Result is what a script left. Output is capped, head and tail kept.
type Result struct {
	Status         int
	Stdout, Stderr string
	// Truncated says that lines are missing from the middle of Stdout or Stderr.
	Truncated bool
}

// Errors to test with errors.Is.
var (
	ErrUnreachable       = errors.New("unreachable")             // nothing was sent
	ErrLogin             = errors.New("login failed")            // authentication or sudo
	ErrHostKey           = errors.New("host key not trusted")    // unknown, changed or revoked
	ErrConnectionLost    = errors.New("connection lost")         // the script may or may not have run
	ErrReceiptLost       = errors.New("receipt lost")            // the host rebooted, or the script was killed, before it left a status
	ErrFenced            = errors.New("the command was not run") // the host has seen a newer holder of the lock; see Fence
	ErrForwardingRefused = errors.New("sshd forbids forwarding")
)
