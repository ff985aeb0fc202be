// Package mirror is an apt repository of made-up packages, for kubelab's hosts.
package mirror

import (
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// Address is on the lab's admin host. Listen there only inside the lab's network.
const Address = "10.77.0.1:8470"

// AddSource is a script that has a host use the mirror.
const AddSource = "echo 'deb [trusted=yes] http://" + Address + " ./' >/etc/apt/sources.list.d/mirror.list && apt-get -qq update"

// A Mirror is the repository's folder.
type Mirror string

const publish = `mkdir -p build/DEBIAN build/usr/share
head -c "$3" /dev/urandom >"build/usr/share/$1"
printf '%s\n' "Package: $1" "Version: $2" "Architecture: all" "Maintainer: kubelab" "Description: a payload" >build/DEBIAN/control
chmod -R u=rwX,go=rX build
dpkg-deb -Znone -b build "$1_$2_all.deb"
rm -r build
dpkg-scanpackages --multiversion . >Packages.new
mv Packages.new Packages`

// Publish adds a package of so many bytes. The older versions stay.
func (m Mirror) Publish(name, version string, bytes int) error {
	cmd := exec.Command("sh", "-ec", publish, "sh", name, version, strconv.Itoa(bytes))
	cmd.Dir = string(m)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("publish %s %s: %w: %s", name, version, err, output)
	}
	return nil
}

// Handler gives each connection so many bytes of packages a second.
func (m Mirror) Handler(rate int) http.Handler {
	files := http.FileServer(http.Dir(m))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Two indexes of one second would look the same.
		r.Header.Del("If-Modified-Since")
		if strings.HasSuffix(r.URL.Path, ".deb") {
			w = throttled{w, rate}
		}
		files.ServeHTTP(w, r)
	})
}

type throttled struct {
	http.ResponseWriter
	rate int
}

func (t throttled) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Second / time.Duration(t.rate))
	return t.ResponseWriter.Write(p)
}
