package host

import (
	"fmt"
	"strings"
	"testing"
)

// The real hosts' tests have dnf 4. This is laid out as dnf 5 prints it, with what goes first.
func TestTheKernelThatGoesIsNotTakenForTheOneThatComes(t *testing.T) {
	const table = `Package          Arch   Version                Repository      Size
Removing:
 kernel          x86_64 6.11.4-301.fc41        anaconda     0.0   B
Upgrading:
 openssl         x86_64 1:3.2.4-1.fc41         updates      1.7 MiB
   replacing openssl x86_64 1:3.2.2-9.fc41     anaconda     1.7 MiB
Installing:
 kernel          x86_64 6.13.5-200.fc41        updates      0.0   B

Total size of inbound packages is 3 MiB. Need to download 2 MiB.`
	got, err := readResolution(answer{"pending": {"kernel", "openssl"}, "solver": strings.Split(table, "\n")})
	if want := "[openssl=1:3.2.4-1.fc41 kernel=6.13.5-200.fc41]"; err != nil || fmt.Sprint(got.Packages) != want || got.Bytes != 2<<20 {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = readResolution(answer{"pending": {"kernel"}, "solver": {"something else"}})
	wantError(t, err, "does not say which version of kernel")
}
