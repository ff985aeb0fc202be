package proof

import (
	"context"
	"encoding/base64"
	"net"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"orchd/engine/state"
)

// Settings are the part of the kubelet's configuration that says where to look.
type settings struct {
	HealthzAddress string   `yaml:"healthzBindAddress"`
	HealthzPort    int      `yaml:"healthzPort"`
	Port           int      `yaml:"port"`
	Runtime        string   `yaml:"containerRuntimeEndpoint"`
	ResolvConf     string   `yaml:"resolvConf"`
	ClusterDNS     []string `yaml:"clusterDNS"`
	Domain         string   `yaml:"clusterDomain"`
}

// readSettings goes as the kubelet does: the defaults, then its files, then its flags.
func readSettings(found answer) *settings {
	arguments := found["argument"]
	if len(arguments) == 0 {
		return nil
	}
	s := &settings{HealthzAddress: "127.0.0.1", HealthzPort: 10248, Port: 10250, ResolvConf: "/etc/resolv.conf"}
	for _, encoded := range found["config"] {
		if text, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			_ = yaml.Unmarshal(text, s) // what is wrong with the file is for the kubelet to say
		}
	}
	for i, argument := range arguments {
		flag, value, joined := strings.Cut(argument, "=")
		if !joined && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		s.setFlag(flag, value)
	}
	if s.Runtime = strings.TrimPrefix(s.Runtime, "unix://"); s.Runtime == "" {
		s.Runtime = "/run/containerd/containerd.sock"
	}
	return s
}

func (s *settings) setFlag(flag, value string) {
	switch flag {
	case "--healthz-bind-address":
		s.HealthzAddress = value
	case "--healthz-port":
		s.HealthzPort, _ = strconv.Atoi(value) // the kubelet has accepted it
	case "--port":
		s.Port, _ = strconv.Atoi(value)
	case "--container-runtime-endpoint":
		s.Runtime = value
	case "--resolv-conf":
		s.ResolvConf = value
	case "--cluster-dns":
		s.ClusterDNS = strings.Split(value, ",")
	case "--cluster-domain":
		s.Domain = value
	}
}

// The keys of ailments that are treated specially. sh/ailments.sh has the others.
const (
	kubeletHealthz = "kubelet-healthz"
	runtimeAnswers = "runtime"
	forwarding     = "forwarding"
	clusterDNS     = "cluster-dns"
)

// An ailment is something on the host that does not answer.
type ailment struct{ key, text string }

// ailments asks the kubelet, the runtime and the name servers, but for those in skip.
func (p *Prover) ailments(ctx context.Context, h *state.Host, s *settings, skip []string) ([]ailment, error) {
	if s == nil {
		return nil, nil
	}
	env := map[string]string{
		"ORCHD_HEALTHZ": "", "ORCHD_RUNTIME": s.Runtime, "ORCHD_RESOLV_CONF": s.ResolvConf,
		"ORCHD_CLUSTER_DNS": strings.Join(s.ClusterDNS, " "), "ORCHD_DOMAIN": s.Domain, "ORCHD_SKIP": strings.Join(skip, "|"),
	}
	if s.HealthzPort > 0 {
		env["ORCHD_HEALTHZ"] = net.JoinHostPort(s.HealthzAddress, strconv.Itoa(s.HealthzPort))
	}
	found, err := p.ask(ctx, h, env, "net", "ailments")
	var ailments []ailment
	for _, line := range found["ailment"] {
		key, text, _ := strings.Cut(line, "|")
		ailments = append(ailments, ailment{key, text})
	}
	return ailments, err
}
