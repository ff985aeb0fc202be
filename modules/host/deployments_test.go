package host

import (
	"strings"
	"testing"

	"orchd/modules/host/hosttest"
)

// The stand-ins keep the booted system in the file "booted" and the next in "next". A repository has system 2.
const (
	fakeBtrfs               = `echo "ID 27$(cat next) gen 41 top level 257 path @/.snapshots/$(cat next)/snapshot"`
	fakeTransactionalUpdate = `[ "$*" = "--non-interactive --continue --drop-if-no-change dup" ] && grep -q kubelet "${ZYPP_CONF%/*}/locks" && echo 2 >next`
	fakeZypper              = `case $* in *list-updates) [ $(cat booted) = 2 ] || echo 'v | oss | openssl | 1 | 2' ;; *refresh) ;; *) exit 5 ;; esac`

	fakeRpmOstree = `entry() { printf '{"checksum": "%s", "serial": 0, "version": "41.%s", "booted": %s%s}' $1$1$1 $1 $2 "$3"; }
		[ ! -e locked ] || lock=', "finalization-locked": true'
		case $* in
		"status --json") printf '{"deployments": [\n'
			[ $(cat next) = $(cat booted) ] || { entry $(cat next) false "$lock"; echo ,; }
			entry $(cat booted) true; echo ,; entry 0 false; echo '], "transaction": null}' ;;
		"upgrade --check") [ $(cat booted) != 2 ] || { echo No updates available.; exit 77; } ;;
		upgrade) echo 2 >next ;;
		*) exit 1 ;;
		esac`
	fakeBootc = `entry() { printf '{"image":{"version":"9.%s","imageDigest":"sha256:%s"},"incompatible":%s,"downloadOnly":%s}' $1 $1 $(cat layered || echo false) $2; }
		case $* in
		"status --json") staged=null
			[ $(cat next) = $(cat booted) ] || staged=$(entry $(cat next) $([ -e locked ] && echo true || echo false))
			echo "{\"kind\":\"BootcHost\",\"status\":{\"staged\":$staged,\"booted\":$(entry $(cat booted) false),\"rollback\":null,\"rollbackQueued\":false}}" ;;
		"upgrade --check") [ $(cat next) = 2 ] && echo 'No changes in: docker://os' || echo 'Update available for: docker://os' ;;
		upgrade) echo 2 >next ;;
		*) exit 1 ;;
		esac`
	fakeUpdateEngine = `case $* in
		-status) [ $(cat next) = $(cat booted) ] && set -- IDLE 0.0.0 || set -- UPDATED_NEED_REBOOT $(cat next)
			printf 'LAST_CHECKED_TIME=0\nPROGRESS=0.000000\nCURRENT_OP=UPDATE_STATUS_%s\nNEW_VERSION=%s\nNEW_SIZE=0\n' "$@" ;;
		-update) [ $(cat booted) != 2 ] || { echo Update failed. >&2; exit 1; }; echo 2 >next ;;
		*) exit 1 ;;
		esac`
)

// bootInto makes h a host with that updater, which has just booted the system.
func bootInto(h *hosttest.Host, updater, system string) {
	h.Write("/booted", system)
	h.Write("/next", system)
	switch updater {
	case "transactional-update":
		h.Write("/etc/os-release", "ID=opensuse-microos\nID_LIKE='suse opensuse'\n")
		h.Write("/proc/mounts", "/dev/vda3 / btrfs ro,relatime,subvolid=270,subvol=/@/.snapshots/"+system+"/snapshot 0 0\n")
		h.Write("/var/cache/zypp", "")
		h.Fake("btrfs", fakeBtrfs)
		h.Fake("zypper", fakeZypper)
		h.Fake(updater, fakeTransactionalUpdate)
	case "update-engine":
		h.Write("/etc/os-release", "ID=flatcar\nID_LIKE=coreos\nVERSION_ID="+system+"\n")
		h.Fake("update_engine_client", fakeUpdateEngine)
	default:
		h.Write("/etc/os-release", "ID=fedora\n")
		h.Write("/run/ostree-booted", "")
		h.Fake("rpm-ostree", fakeRpmOstree)
		h.Fake("bootc", fakeBootc)
		if updater == "rpm-ostree" {
			h.Write("/layered", "true")
		}
	}
}

func TestAnUpdateIsSeenStagedAndVerified(t *testing.T) {
	for updater, c := range map[string]struct{ pending, next string }{
		"transactional-update": {"openssl", "snapshot 2"},
		"rpm-ostree":           {"fedora", "41.2 (222.0)"},
		"bootc":                {"fedora", "9.2 (sha256:2)"},
		"update-engine":        {"", "version 2"},
	} {
		t.Run(updater, func(t *testing.T) {
			h := hosttest.New(t)
			wantReport := func(options InspectOptions, pending, reason string) {
				t.Helper()
				got, err := Inspect(t.Context(), h, options)
				if err != nil || got.Facts[UpdaterFact] != updater || got.RebootUnknown+got.PendingUnknown != "" ||
					strings.Join(got.Pending, " ") != pending || got.RebootReason != reason {
					t.Fatalf("got %+v, %v", got, err)
				}
			}
			read := func() Deployments {
				t.Helper()
				d, err := ReadDeployments(t.Context(), h)
				if err != nil {
					t.Fatal(err)
				}
				return d
			}
			bootInto(h, updater, "1")
			wantReport(InspectOptions{Packages: true}, c.pending, "")
			_, err := Transaction{Install: []Package{{Name: "jq"}}}.Resolve(t.Context(), h, true)
			wantError(t, err, "its root is read-only")
			wantError(t, newKubelet.CheckOffered(t.Context(), h), "its root is read-only")
			if output, err := Stage(t.Context(), h, nil); err != nil {
				t.Fatal(err, output)
			}
			wantReport(InspectOptions{}, "", c.next+" is staged")
			before := read()
			if bootInto(h, updater, "1"); read().Fulfils(before) {
				t.Error("the old system passes for the new")
			}
			if bootInto(h, updater, "2"); !read().Fulfils(before) {
				t.Errorf("%+v does not fulfil %+v", read(), before)
			}
			wantReport(InspectOptions{Packages: true}, "", "")
			if output, err := Stage(t.Context(), h, nil); err != nil || read().Staged() {
				t.Errorf("on a system that is current: %v: %s", err, output)
			}
		})
	}
}

func TestALockedDeploymentAsksForNoReboot(t *testing.T) {
	for _, updater := range []string{"rpm-ostree", "bootc"} {
		h := hosttest.New(t)
		bootInto(h, updater, "1")
		h.Write("/next", "2")
		h.Write("/locked", "")
		if d, err := ReadDeployments(t.Context(), h); err != nil || d.Staged() || d.Locked == "" {
			t.Errorf("%s: got %+v, %v", updater, d, err)
		}
	}
}

func TestASilentUpdaterIsUnknown(t *testing.T) {
	for _, body := range []string{"exit 1", "echo CURRENT_OP="} {
		h := hosttest.New(t)
		bootInto(h, "update-engine", "1")
		h.Fake("update_engine_client", body)
		if got, err := Inspect(t.Context(), h, InspectOptions{}); err != nil || !strings.Contains(got.RebootUnknown, "ask update-engine") {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
}
