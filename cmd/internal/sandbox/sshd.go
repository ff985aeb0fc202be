package sandbox

import (
	"bytes"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"

	"orchd/cmd/internal/sandbox/debian"
)

func (h *host) serveSSH(conn net.Conn) {
	config := &ssh.ServerConfig{PublicKeyCallback: h.sandbox.authorize}
	h.mu.Lock()
	config.AddHostKey(h.key)
	h.mu.Unlock()
	server, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	h.sandbox.traffic.logins.Add(1)
	go ssh.DiscardRequests(requests)
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			go h.serveSession(server.User(), channel)
		case "direct-tcpip":
			go h.forward(channel)
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "not simulated") // Here and below, only a client that has gone makes a reply fail.
		}
	}
}

func (s *Sandbox) authorize(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	knownUser := conn.User() == debian.User || conn.User() == "root"
	if !knownUser || !bytes.Equal(key.Marshal(), s.keys.login.Marshal()) {
		return nil, errors.New("not authorized")
	}
	return &ssh.Permissions{}, nil
}

// serveSession runs one command. As under sshd without a terminal, it outlives the connection.
func (h *host) serveSession(user string, offer ssh.NewChannel) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		exec := struct{ Command string }{"exec sh"}
		runs := request.Type == "shell" || request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		_ = request.Reply(runs, nil)
		if runs {
			go ssh.DiscardRequests(requests)
			talk := &dialogue{ReadWriter: channel, traffic: &h.sandbox.traffic}
			status := h.machine.Run(user, exec.Command, talk, talk, channel.Stderr())
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
			return
		}
	}
}

func (h *host) forward(offer ssh.NewChannel) {
	var request struct {
		Address    string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if h.has(faultNoForwarding) || ssh.Unmarshal(offer.ExtraData(), &request) != nil {
		_ = offer.Reject(ssh.Prohibited, "open failed")
		return
	}
	if cluster := h.sandbox.kube; cluster != nil && cluster.PodAnswers(request.Address) {
		_ = offer.Reject(ssh.ConnectionFailed, "Connection refused") // No pod listens.
		return
	}
	endpoint, ok := h.forwardTarget(request.Address, int(request.Port))
	if !ok {
		_ = offer.Reject(ssh.ConnectionFailed, "No route to host: a sandbox host reaches only the sandbox")
		return
	}
	target, err := net.Dial("tcp", endpoint)
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer target.Close()
	if channel, requests, err := offer.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		splice(channel, target)
	}
}
