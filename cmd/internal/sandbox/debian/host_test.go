package debian

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type recorder struct {
	Membership
	seen []string
}

func (r *recorder) Shutdown(reboot bool) { r.Log(choose(reboot, "reboot", "poweroff")) }
func (r *recorder) Kubelet(running bool) { r.Log(choose(running, "kubelet up", "kubelet down")) }
func (r *recorder) Reset()               { r.Log("reset") }
func (r *recorder) Log(line string)      { r.seen = append(r.seen, line) }

func booted(t *testing.T) (*Host, *recorder) {
	seen := &recorder{}
	h := New("node1", "127.0.0.11", seen)
	h.Boot("first")
	t.Cleanup(h.Halt)
	return h, seen
}

func expect(t *testing.T, h *Host, user, script, want string, wantStatus int) {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := h.Run(user, script, nil, &stdout, &stderr); stdout.String() != want || status != wantStatus {
		t.Errorf("%s\ngot %q, status %d (stderr %q)\nwant %q, status %d", script, &stdout, status, &stderr, want, wantStatus)
	}
}

var posixScripts = []struct {
	script, want string
	status       int
}{
	{`a='x  y'; printf '[%s]' $a "$a" "${a%% *}" "${b:-none}" $((2 + 3))`, "[x][y][x  y][x][none][5]", 0},
	{`f() { local v=$1; echo "$v $#"; return 3; }; v=out; f in 2; echo $? $v`, "in 2\n3 out\n", 0},
	{`for i in 1 2 3; do for j in a b; do [ $i = 2 ] && continue 2; [ $i = 3 ] && break 2; echo $i$j; done; done`, "1a\n1b\n", 0},
	{`set -e; false || echo a; if false; then :; fi; ! true; false && :; echo b; false; echo c`, "a\nb\n", 1},
	{`set -u; echo $missing; echo on`, "", 2},
	{`x=$(exit 4); echo $?; (exit 5); echo $?; y=1; echo 2 | read y; echo $y`, "4\n5\n1\n", 0},
	{`case "a) Z b" in *") Z "*) echo yes ;; *) echo no ;; esac; case x in "*") echo no; esac`, "yes\n", 0},
	{"v=1; cat <<EOF; cat <<'EOF'\n$v\nEOF\n$v \\\\\nEOF", "1\n$v \\\\\n", 0},
	{`exec 3>&1; { echo a >&3; echo b; } >/dev/null; echo c 2>&1 >/dev/null`, "a\n", 0},
	{`trap 'echo bye $?' EXIT; exit 7`, "bye 7\n", 7},
	{`trap 'echo caught' TERM; kill $$; echo on`, "caught\non\n", 0},
	{`sleep 100 & kill $!; wait $!; echo $?; kill -0 $! 2>/dev/null || echo gone`, "143\ngone\n", 0},
	{`setsid sh -c 'sleep 100 & : >up; wait' & until [ -e up ]; do sleep 0.01; done; kill -KILL -$!; wait $!`, "", 137},
	{`while :; do echo y; done | head -n 1`, "y\n", 0},
	{`timeout 0.01 sleep 100`, "", 124},
	{`A=1 env | grep '^A='; echo "[$A]"; export B="1  2"; sh -c 'echo "$B"'`, "A=1\n[]\n1  2\n", 0},
	{"v='\xff\r\n\\\n\U0010FF41'; printf %s \"$v\"", "\xff\r\n\\\n\U0010FF41", 0},
	{`printf '%s\n' 'read x' data 'echo $x' | sh`, "data\n", 0},
	{`no-such-command`, "", 127},
	{`: >plain; ./plain`, "", 126},
	{`echo 'echo ran $1' >s; chmod +x s; ./s now`, "ran now\n", 0},
	{`echo a; (`, "", 2},
	{`eval 'exit 3; echo a'; echo b`, "", 3},
	{`printf '\000\377a' | base64 | base64 -d | wc -c; printf abc | sha256sum | head -c 8`, "3\nba7816bf", 0},
	{`umask 077; mkdir -p d/e; echo 1 >d/e/f; cp -r d c; mv c/e/f c/g; stat -c '%a %s' c/g; echo c/*; rm -r c d; ls -d c`, "600 2\nc/e c/g\n", 2},
	{`seq 5 | tail -n 3 | sort -r | tr '\n' ,; echo a:b | cut -d: -f2; echo x | tee t >/dev/null; ln -s t l; cat l`, "5,4,3,b\nx\n", 0},
}

func TestShellBehavesAsPOSIXSays(t *testing.T) {
	for _, test := range posixScripts {
		h, _ := booted(t)
		expect(t, h, "root", test.script, test.want, test.status)
	}
}

func TestRunawayScriptsFail(t *testing.T) {
	h, _ := booted(t)
	expect(t, h, "root", `f() { f; }; f`, "", 2)
	expect(t, h, "root", `echo 'exec sh loop' >loop; sh loop 2>/dev/null || echo stopped`, "stopped\n", 0)
}

func TestScriptsDoNotReachThisMachine(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ONLY_HERE", "secret")
	if err := os.WriteFile(filepath.Join(dir, "real"), []byte("echo secret\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	h, _ := booted(t)
	for _, script := range []string{
		`cat $D/real`, `cat <$D/real`, `. $D/real`, `PATH=$D; . real`, `sh $D/real`, `$D/real`, `exec $D/real`,
		`PATH=$D real`, `PATH=$D command -v real`, `PATH=$D type real`, `cd $D`, `ls $D`, `stat $D/real`, `rm $D/real`,
		`[ -e $D/real ]`, `[ -r $D/real ]`, `[ -x $D/real ]`, `[ $D/r* = $D/real ]`, `echo x >$D/new`, `ln -s $D/real l; cat l`,
		`cat <(echo secret)`, `eval 'cat <(echo secret)'`, `[ -n "$ONLY_HERE" ]`, `[ ~daemon != /home/daemon ]`,
	} {
		var stdout, stderr strings.Builder
		if status := h.Run("root", "D='"+dir+"'\n"+script, nil, &stdout, &stderr); status == 0 || stdout.Len() > 0 {
			t.Errorf("%s: status %d, output %q", script, status, &stdout)
		}
	}
	expect(t, h, "root", "D='"+dir+"'; mkdir -p $D; cd $D; echo x >new; echo y >real; cat real", "y\n", 0)
	content, _ := os.ReadFile(filepath.Join(dir, "real"))
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || string(content) != "echo secret\n" {
		t.Errorf("the real folder changed: %v, %q", entries, content)
	}
	// Simulated IDs count up from a few hundred, so the real one may be in use by chance, but not in a new boot.
	if pid := os.Getpid(); pid > 400 {
		h.Boot("second")
		expect(t, h, "root", "kill -0 "+strconv.Itoa(pid), "", 1)
	}
}

// The packages that run scripts have no means to reach the machine, whatever the script.
func TestInterpreterImportsNothingThatActs(t *testing.T) {
	forbidden := []string{"os/exec", "os/user", "os/signal", "net", "net/http", "path/filepath", "io/ioutil", "unsafe", "golang.org/x/sys/unix", "mvdan.cc/sh/v3/interp"}
	for _, pkg := range []string{"memfs", "shell", "coreutils", "debian"} {
		names, _ := filepath.Glob(filepath.Join("..", pkg, "*.go"))
		if len(names) == 0 {
			t.Fatalf("no source in %s", pkg)
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for _, spec := range file.Imports {
				if slices.Contains(forbidden, strings.Trim(spec.Path.Value, `"`)) {
					t.Errorf("%s imports %s", name, spec.Path.Value)
				}
			}
			ast.Inspect(file, func(node ast.Node) bool {
				if use, ok := node.(*ast.SelectorExpr); ok {
					if from := fmt.Sprint(use.X); (from == "os" || from == "syscall") && use.Sel.Name != strings.ToUpper(use.Sel.Name) {
						t.Errorf("%s uses %s.%s, which is not a constant", name, from, use.Sel.Name)
					}
				}
				return true
			})
		}
	}
}

func TestOnlyRootChangesTheHost(t *testing.T) {
	h, seen := booted(t)
	expect(t, h, User, `echo x >/etc/x || systemctl reboot || apt-get update || sudo -n id -u`, "0\n", 0)
	h.RefuseSudo()
	expect(t, h, User, `sudo -n true 2>&1`, "sudo: a password is required\n", 1)
	if len(seen.seen) > 0 {
		t.Errorf("the surroundings saw %v", seen.seen)
	}
}

func TestBootKeepsDisksAndClearsRun(t *testing.T) {
	h, seen := booted(t)
	h.InstallKernel()
	expect(t, h, "root", `ls /var/run; echo kept >/etc/x; systemctl disable --now kubelet; systemctl stop cron; logger -t x a b; reboot; reboot`, "reboot-required\n", 0)
	h.Halt()
	h.Boot("second")
	expect(t, h, "root", `ls /run; cat /etc/x /proc/sys/kernel/random/boot_id; uname -r; systemctl is-active cron kubelet`, "kept\nsecond\n"+nextKernel+"\nactive\ninactive\n", 3)
	if want := []string{"kubelet down", "a b", "reboot"}; !slices.Equal(seen.seen, want) {
		t.Errorf("the surroundings saw %q, want %q", seen.seen, want)
	}
}

func TestAptHonoursHoldsAndTheLock(t *testing.T) {
	h, _ := booted(t)
	h.OfferUpdates()
	h.LockApt(1)
	expect(t, h, "root", `apt-mark hold openssl; apt-get -y upgrade`, "", 100)
	expect(t, h, "root", `apt-get -y upgrade >/dev/null; dpkg-query -W openssl kubelet; ls /run`, "openssl\t3.0.14-1\nkubelet\t1.33.5-1.1\nreboot-required\n", 0)
}
