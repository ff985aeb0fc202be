package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/sandbox"
)

func TestHostStatesAreIdempotent(t *testing.T) {
	a := newCluster(t, plainHosts(1))
	file := a.write("site.yaml", `states:
  site:
    target: "*"
    steps:
      - file.managed: {path: /etc/site.conf, content: "version: 1.30\n", mode: 0640}
      - file.absent: /run/reboot-required
      - cmd.run: touch /etc/done
        creates: /etc/done
      - service.stopped: containerd
  tell:
    target: "*"
    onchanges: [site]
    cmd.run: logger "$(stat -c %a /etc/site.conf) $(cat /etc/site.conf)"
`)
	a.orchd(0, "run", file).says("file.managed changed", "file.absent changed", "cmd.run changed", "service.stopped changed")
	a.orchd(0, "run", file).says("Nothing to do.").neverSays("changed")
	if got := a.story(sandbox.EventLog); !slices.Equal(got, []string{"worker1 640 version: 1.30"}) {
		t.Errorf("got %q", got)
	}
}

func TestValuesReachTheHostAsText(t *testing.T) {
	a := newCluster(t, plainHosts(1), withConfig(`pillar:
  values: {version: 1.30, mode: 0644, answer: no, id: 1234567890123456789, odd: "-n '\"$(logger oops)\" ${{ 1 + 1 }}"}
`))
	a.orchd(0, "run", a.write("say.yaml", `states:
  say:
    target: worker1
    cmd.run:
      script: logger "$PLAIN $ODD"
      env:
        PLAIN: ${{ pillar.version }} ${{ pillar.mode }} ${{ pillar.answer }} ${{ pillar.id }}
        ODD: ${{ pillar.odd }}
`))
	want := []string{`worker1 1.30 0644 no 1234567890123456789 -n '"$(logger oops)" ${{ 1 + 1 }}`}
	if got := a.story(sandbox.EventLog); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretsStayInThePillar(t *testing.T) {
	const secret = "correct-horse-battery"
	a := newCluster(t, plainHosts(1), withConfig("pillar: {values: {db: {password: "+secret+"}}}"))
	file := a.write("leak.yaml", `states:
  leak:
    target: worker1
    cmd.run:
      script: printf %s "${P%-*}"; sleep 0.1; printf '%s\n' "-${P##*-}"; exit 7
      env: {P: "${{ pillar.db.password }}"}
`)
	a.orchd(0, "plan", file).neverSays(secret)
	a.orchd(1, "run", file).says("********", "status 7").neverSays(secret)
	a.orchd(0, "show").says("********").neverSays(secret)
	a.orchd(0, "pillar", "get").neverSays(secret)
	a.orchd(0, "pillar", "get", "db.password", "--show-secrets").says(secret)
	err := filepath.WalkDir(a.stateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		info, _ := entry.Info()
		if strings.Contains(string(content), secret) && (!strings.Contains(entry.Name(), "pillar") || info.Mode().Perm() != 0o600) {
			t.Errorf("%s, with mode %v, holds the secret", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRetryUntilTimeoutAndHandlers(t *testing.T) {
	a := newCluster(t, plainHosts(1))
	a.orchd(1, "run", a.write("flaky.yaml", `states:
  flaky:
    target: worker1
    cmd.run: echo x >>/tmp/tries; logger try
    retry: {attempts: 5, interval: 10ms, until: 'test "$(wc -l </tmp/tries)" -eq 3'}
  hang:
    require: [flaky]
    target: worker1
    cmd.run: sleep 600
    timeout: 300ms
  never: {require: [hang], target: worker1, cmd.run: logger never}
  rescue: {onfail: [hang], target: worker1, cmd.run: logger rescue}
`)).says("timed out after 300ms")
	if got := a.story(sandbox.EventLog); !slices.Equal(got, []string{"worker1 try", "worker1 try", "worker1 try", "worker1 rescue"}) {
		t.Errorf("got %q", got)
	}
}

func TestBadInputIsReportedWholeWithPositions(t *testing.T) {
	a := newAdmin(t)
	file := a.write("bad.yaml", `states:
  one:
    require: [two]
    target: "*"
    cmd.rnu: "true"
  two:
    require: [one]
    target: "*"
    batch: 0
    cmd.run: echo ${{ pillar.x }}
`)
	for _, command := range []string{"validate", "plan", "run"} {
		a.orchd(2, command, file).says("bad.yaml:5:5", `cmd.rnu: "true"`, `did you mean "cmd.run"?`, "bad.yaml:9:12", "bad.yaml:10:14", "one -> two -> one")
	}
	if events := a.orchd(2, "run", file, "-o", "json").events(); len(events) != 1 || events[0].Event != "run.finished" || events[0].Result != "invalid" {
		t.Errorf("events: %+v", events)
	}
}

func TestBadUsage(t *testing.T) {
	a := newAdmin(t)
	a.orchd(2, "run").says("name an orchestration")
	a.orchd(2, "run", "updaet").says(`did you mean "update"?`)
	a.orchd(2, "run", "nothing-like-it").says("upgrade").neverSays("apply-spec")
	a.write("my.yaml", "")
	a.orchd(2, "run", "my").says(`did you mean "my.yaml"?`)
	a.orchd(2, "plan", "upgrade", "version=1.34.x").says(`"1.34.x" does not fit`, "as in 1.34.3").neverSays("builtin:")
	a.orchd(2, "run", "upgrade").says("add version=")
	a.orchd(2, "resume", "batch=2").says("parameters are fixed")
	a.orchd(2, "run", "update", "froce=true").says(`did you mean "force"?`)
	a.orchd(2, "run", "update", "batch=0").says("batch")
	a.orchd(2, "run", "update", "--limit", "").says("--limit is empty")
	a.orchd(2, "rescue", "--via", "", "--yes").says("--via is empty")
	a.orchd(2, "run", "update", "-o", "yaml").says("text or json")
	a.orchd(2, "run", "update").says("kubeconfig")
}

func TestOfflinePlanNeedsNoCluster(t *testing.T) {
	a := newAdmin(t)
	config := a.write("orchd.yaml", "hosts:\n  cp1: {roles: [control-plane]}\n  w1: {roles: [worker]}\n")
	a.orchd(0, "plan", "update", "--offline", "--config", config).says("on w1", "undetermined").neverSays("2 hosts, 2 at a time")
	a.orchd(0, "plan", "update", "--offline", "--config", a.write("etcd.yaml", "hosts: {etcd1: {roles: [etcd]}}")).says("on etcd1")
}
