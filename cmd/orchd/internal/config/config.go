// Package config reads orchd.yaml, which says how to reach things.
package config

import (
	"time"

	"orchd/engine/document"
	"orchd/engine/pillar"
	"orchd/modules/ssh"
)

// A Config is a checked config. Its paths are absolute, or empty where none was given.
type Config struct {
	// File is the file that was read, or empty if there was none.
	File string
	// Warnings say what the inventory asks for in vain.
	Warnings []string

	Kubernetes   Kubernetes                `yaml:"kubernetes" doc:"The cluster, or false for plain SSH hosts."`
	SSH          SSH                       `yaml:"ssh" doc:"How to log in to every host."`
	Hosts        map[string]Host           `yaml:"hosts" doc:"Hosts to add, or to override, by name."`
	Inventory    Inventory                 `yaml:"inventory" doc:"Where more hosts and their logins are listed."`
	Etcd         Etcd                      `yaml:"etcd" doc:"How to reach an external etcd."`
	Pillar       Pillar                    `yaml:"pillar" doc:"Where the pillar comes from."`
	Hooks        map[string]*document.Node `yaml:"hooks" doc:"The steps that each hook expands to."`
	Defaults     Defaults                  `yaml:"defaults" doc:"Values for parameters, by the name of the orchestration. The command line wins."`
	RebootNeeded RebootNeeded              `yaml:"reboot_needed" doc:"How to tell whether a host needs a reboot."`
	Notify       Notify                    `yaml:"notify" doc:"Who hears of runs: Kubernetes Events, a Prometheus textfile and a webhook."`
	Backup       *Backup                   `yaml:"backup" doc:"Where backups go, and how they are encrypted."`
	Serve        Serve                     `yaml:"serve" doc:"Where orchd serve listens, and who may do what there."`
	StateDir     Path                      `yaml:"state_dir" doc:"The folder for runs, snapshots and the pillar cache."`
}

// Kubernetes says which cluster to use.
type Kubernetes struct {
	// Disabled says that there is no cluster.
	Disabled bool

	Kubeconfig Path   `yaml:"kubeconfig" doc:"The kubeconfig; by default the one that kubectl would use."`
	Context    string `yaml:"context" doc:"The context; by default the current one."`
}

// SSH says how to log in.
type SSH struct {
	Config           Path   `yaml:"config" doc:"The SSH config; by default the one that ssh would use."`
	User             string `yaml:"user" doc:"The login name."`
	Port             Port   `yaml:"port" doc:"The port of sshd."`
	IdentityFile     Path   `yaml:"identity_file" doc:"The private key."`
	KnownHosts       Path   `yaml:"known_hosts" doc:"The file of trusted host keys."`
	Sudo             *bool  `yaml:"sudo" doc:"Whether commands run under sudo; by default, unless the user is root."`
	SudoPasswordFile Path   `yaml:"sudo_password_file" doc:"A file that holds the password for sudo."`
}

// A Host adds a host to the inventory, or overrides what discovery finds.
type Host struct {
	Address Address           `yaml:"address" doc:"The IP address or DNS name to dial."`
	Roles   []string          `yaml:"roles" enum:"control-plane,etcd,worker" doc:"The host's roles; for a spare, what it may become."`
	Labels  map[string]string `yaml:"labels" doc:"Labels for targets and expressions."`
	Zone    string            `yaml:"zone" doc:"The failure zone."`
	SSH     `yaml:",inline"`
}

// Etcd describes an etcd that kubeadm does not manage.
type Etcd struct {
	Endpoints []string `yaml:"endpoints" doc:"The client URLs of the members."`
	CAFile    Path     `yaml:"ca_file" doc:"The CA that signed the members' certificates."`
	CertFile  Path     `yaml:"cert_file" doc:"The client certificate."`
	KeyFile   Path     `yaml:"key_file" doc:"The key of the client certificate."`
}

// Pillar names the pillar's layers.
type Pillar struct {
	Files   []Path         `yaml:"files" doc:"YAML or JSON files; later ones win."`
	API     *API           `yaml:"api" doc:"A config API, which wins over the files."`
	Values  *document.Node `yaml:"values" doc:"Values that win over everything else."`
	Secrets []KeyPattern   `yaml:"secrets" doc:"Globs for the keys whose values are masked."`
}

// API describes the config API.
type API struct {
	URL          URL           `yaml:"url" arg:"required,short" doc:"The URL that answers a GET with one JSON object."`
	CAFile       Path          `yaml:"ca_file" doc:"The CA bundle; by default the system's."`
	UsernameFile Path          `yaml:"username_file" doc:"A file that holds the user name for basic authentication."`
	PasswordFile Path          `yaml:"password_file" doc:"A file that holds the password for basic authentication."`
	TokenFile    Path          `yaml:"token_file" doc:"A file that holds a bearer token."`
	Timeout      time.Duration `yaml:"timeout" doc:"How long the request may take; by default 5s."`
	MaxStale     time.Duration `yaml:"max_stale" doc:"The greatest age of a cached reply; by default any."`
	Required     []string      `yaml:"required" doc:"Keys, such as windows or spec.packages, without which a reply counts as a failure."`
}

// RebootNeeded replaces the distribution's own signal.
type RebootNeeded struct {
	Command string `yaml:"command" arg:"short" doc:"A script that exits with 0 if a reboot is needed and with 1 if not; any other status means unknown."`
}

// Login returns the login that applies to every host.
func (c *Config) Login() ssh.Login { return c.SSH.login() }

// Targets returns how to dial each host that the config names.
func (c *Config) Targets() map[string]ssh.Target {
	targets := make(map[string]ssh.Target, len(c.Hosts))
	for name, host := range c.Hosts {
		targets[name] = ssh.Target{Name: name, Address: string(host.Address), Pinned: host.Address != "", Login: host.login()}
	}
	return targets
}

func (s SSH) login() ssh.Login {
	return ssh.Login{
		ConfigFile:       string(s.Config),
		User:             s.User,
		Port:             int(s.Port),
		IdentityFile:     string(s.IdentityFile),
		KnownHostsFile:   string(s.KnownHosts),
		Sudo:             s.Sudo,
		SudoPasswordFile: string(s.SudoPasswordFile),
	}
}

// PillarOptions returns what pillar.Load needs.
func (c *Config) PillarOptions() pillar.Options {
	opts := pillar.Options{
		Files:    plain(c.Pillar.Files),
		Values:   c.Pillar.Values,
		Secrets:  plain(c.Pillar.Secrets),
		CacheDir: string(c.StateDir),
	}
	if api := c.Pillar.API; api != nil {
		opts.API = &pillar.API{
			URL:          string(api.URL),
			CAFile:       string(api.CAFile),
			UsernameFile: string(api.UsernameFile),
			PasswordFile: string(api.PasswordFile),
			TokenFile:    string(api.TokenFile),
			Timeout:      api.Timeout,
			MaxStale:     api.MaxStale,
			Required:     api.Required,
		}
	}
	return opts
}

// plain keeps a nil list apart from an empty one.
func plain[T ~string](list []T) []string {
	if list == nil {
		return nil
	}
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = string(item)
	}
	return texts
}
