package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// killGrace is how long a script has to clean up between SIGTERM and SIGKILL.
const killGrace = time.Second

// A family is a script's processes. Children such as timeout and dpkg leave the process group, so they
// are also traced by parent and session. One that was seen once stays a member when its parent dies.
type family struct {
	leader  int
	members map[int]bool
}

// killFamily ends the leader of a session, and all that it has started.
func killFamily(leader int) {
	f := family{leader, map[int]bool{leader: true}}
	deadline := time.Now().Add(killGrace)
	for signal := syscall.SIGTERM; f.signal(signal); signal = 0 {
		if time.Now().After(deadline) {
			f.signal(syscall.SIGKILL)
			return
		}
		time.Sleep(pollInterval)
	}
}

// signal reports whether any member is left. Without /proc, it reaches only the process group.
func (f family) signal(signal syscall.Signal) (alive bool) {
	processes := listProcesses()
	for known := 0; known != len(f.members); {
		known = len(f.members)
		for _, p := range processes {
			if f.members[p.parent] || f.members[p.session] {
				f.members[p.id] = true
			}
		}
	}
	alive = syscall.Kill(-f.leader, signal) == nil
	for _, p := range processes {
		if f.members[p.id] && p.group != f.leader && p.state != "Z" && syscall.Kill(p.id, signal) == nil {
			alive = true
		}
	}
	return alive
}

type process struct {
	id, parent, group, session int
	state                      string
}

func listProcesses() (processes []process) {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // only a bad pattern fails
	for _, path := range paths {
		content, _ := os.ReadFile(path) // it may have ended
		// The command's name, in parentheses, may hold anything.
		id, _, _ := strings.Cut(string(content), " ")
		rest := string(content[strings.LastIndex(string(content), ")")+1:])
		var p process
		if _, err := fmt.Sscan(id+rest, &p.id, &p.state, &p.parent, &p.group, &p.session); err == nil {
			processes = append(processes, p)
		}
	}
	return processes
}
