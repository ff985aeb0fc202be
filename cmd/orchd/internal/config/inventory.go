package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"orchd/cmd/orchd/internal/ansible"
	"orchd/engine/state"
)

// Inventory names a list of hosts that is kept for another tool.
type Inventory struct {
	Ansible Path `yaml:"ansible" doc:"An Ansible inventory in INI or YAML, such as Kubespray's. What hosts says of a host wins."`
}

// groupLabel begins the label that a host has for each of its Ansible groups.
const groupLabel = "ansible/"

// kubesprayRoles are by the names of Kubespray's groups, of which older releases had hyphens.
var kubesprayRoles = map[string]string{
	"kube_control_plane": state.RoleControlPlane, "kube_master": state.RoleControlPlane, "etcd": state.RoleEtcd, "kube_node": state.RoleWorker,
}

// unheeded holds the variables that change how Ansible logs in, each with what to do instead.
var unheeded = map[string]string{
	"ansible_ssh_common_args": useSSHConfig, "ansible_ssh_extra_args": useSSHConfig, "ansible_ssh_args": useSSHConfig,
	"ansible_password": useKey, "ansible_ssh_pass": useKey, "ansible_ssh_password": useKey,
	"ansible_private_key": useKey, "ansible_ssh_private_key": useKey,
	"ansible_become_password": usePasswordFile, "ansible_become_pass": usePasswordFile, "ansible_sudo_pass": usePasswordFile,
	"ansible_connection": "orchd always uses SSH", "ansible_become_method": "orchd always uses sudo", "ansible_become_user": "orchd always becomes root",
}

// harmless holds the values with which those ask for what orchd does anyway.
var harmless = []string{"", "ssh", "smart", "paramiko", "ansible.builtin.ssh", "sudo", "root"}

const (
	useSSHConfig    = "put such options, as a ProxyJump, in the SSH config"
	useKey          = "orchd logs in with a key from a file or an agent"
	usePasswordFile = "give ssh.sudo_password_file"
)

// addInventory lays the config's hosts over those of the inventory.
func (c *Config) addInventory() error {
	path := string(c.Inventory.Ansible)
	hosts, warnings, err := ansible.Load(path)
	if err != nil {
		return fmt.Errorf("inventory: %w", err)
	}
	c.Warnings = warnings
	if len(hosts) == 0 {
		return fmt.Errorf("inventory: %s lists no host", path)
	}
	if c.Hosts == nil {
		c.Hosts = map[string]Host{}
	}
	hasRole := func(h ansible.Host) bool { return len(rolesOf(h)) > 0 }
	onlyCluster := !c.Kubernetes.Disabled && slices.ContainsFunc(hosts, hasRole)
	for _, h := range hosts {
		_, configured := c.Hosts[h.Name]
		switch {
		case configured || hasRole(h) || !onlyCluster:
			if err := c.addHost(h); err != nil {
				return fmt.Errorf("inventory: %w", err)
			}
		case h.Name == "bastion" && c.SSH.Config == "":
			c.Warnings = append(c.Warnings, path+": Kubespray's bastion is not used by itself; name an SSH config with a ProxyJump in ssh.config")
		}
	}
	return nil
}

func rolesOf(h ansible.Host) (roles []string) {
	for _, group := range h.Groups {
		if role := kubesprayRoles[strings.ReplaceAll(group, "-", "_")]; role != "" {
			roles = append(roles, role)
		}
	}
	roles = slices.Compact(slices.Sorted(slices.Values(roles)))
	if slices.Contains(roles, state.RoleControlPlane) { // It is one even if it also takes workloads.
		return slices.DeleteFunc(roles, func(role string) bool { return role == state.RoleWorker })
	}
	return roles
}

// A loginSetting is a key of the config that the inventory can fill.
type loginSetting struct {
	key string
	// variables are its names in Ansible, where the first that is set wins.
	variables []string
	// own says that the config sets it for this host, and common for all.
	own, common bool
	set         func(text string) error
}

func (c *Config) addHost(from ansible.Host) error {
	if !isHostName(from.Name) || strings.ContainsAny(from.Name, "=;") {
		return fmt.Errorf("%s: %.20q is not a host name", c.Inventory.Ansible, strings.SplitAfter(from.Name, "=")[0])
	}
	h := c.Hosts[from.Name]
	for _, setting := range c.loginSettings(&h) {
		if err := setting.fill(from); err != nil {
			return err
		}
	}
	if h.Roles == nil {
		h.Roles = rolesOf(from)
	}
	labels := map[string]string{}
	for _, group := range from.Groups {
		labels[groupLabel+group] = "true"
	}
	maps.Copy(labels, h.Labels)
	h.Labels = labels
	c.Hosts[from.Name] = h
	c.warnOfUnheeded(from, h)
	return nil
}

func (c *Config) loginSettings(h *Host) []loginSetting {
	return []loginSetting{
		{"address", []string{"ansible_ssh_host", "ansible_host"}, h.Address != "", false, func(text string) error {
			return h.Address.UnmarshalText([]byte(text))
		}},
		{"port", []string{"ansible_ssh_port", "ansible_port"}, h.Port != 0, c.SSH.Port != 0, func(text string) error {
			return h.Port.UnmarshalText([]byte(text))
		}},
		{"user", []string{"ansible_ssh_user", "ansible_user"}, h.User != "", c.SSH.User != "", func(text string) error {
			if h.User = text; strings.ContainsFunc(text, unicode.IsSpace) {
				return fmt.Errorf("%q is no user name; in a [:vars] section a comment needs a line of its own", text)
			}
			return nil
		}},
		{"identity_file", []string{"ansible_ssh_private_key_file", "ansible_private_key_file"}, h.IdentityFile != "", c.SSH.IdentityFile != "", func(text string) error {
			path, err := resolve(text, filepath.Dir(c.File))
			h.IdentityFile = Path(path)
			return err
		}},
	}
}

func (s loginSetting) fill(from ansible.Host) error {
	for _, name := range s.variables {
		switch value := from.Vars[name]; {
		case s.own, value.Opaque != "" && s.common:
			return nil
		case value.Opaque != "":
			place := "hosts." + from.Name + "." + s.key
			if s.key != "address" {
				place += " or ssh." + s.key
			}
			return fmt.Errorf("%s: %s of %s is %s, which orchd cannot evaluate; give %s in the config", value.Pos, name, from.Name, value.Opaque, place)
		case value.Text != "":
			if err := s.set(value.Text); err != nil {
				return fmt.Errorf("%s: %s of %s: %w", value.Pos, name, from.Name, err)
			}
			return nil
		}
	}
	return nil
}

// warnOfUnheeded names each variable once, unless the config has what takes its place.
func (c *Config) warnOfUnheeded(from ansible.Host, h Host) {
	replaced := map[string]bool{
		useSSHConfig:    h.Config != "" || c.SSH.Config != "",
		useKey:          h.IdentityFile != "" || c.SSH.IdentityFile != "",
		usePasswordFile: h.SudoPasswordFile != "" || c.SSH.SudoPasswordFile != "",
	}
	for _, name := range slices.Sorted(maps.Keys(from.Vars)) {
		value, remedy := from.Vars[name], unheeded[name]
		words := ": " + name + " is not used; " + remedy
		named := func(warning string) bool { return strings.HasSuffix(warning, words) }
		if remedy != "" && !replaced[remedy] && !slices.Contains(harmless, value.Text) && !slices.ContainsFunc(c.Warnings, named) {
			c.Warnings = append(c.Warnings, value.Pos.String()+words)
		}
	}
}
