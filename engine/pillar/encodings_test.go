package pillar

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestSecretsAsProgramsEncodeThem(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not installed")
	}
	for _, secret := range []string{`it's a "$ecret\" (é)/+?>`, strings.Repeat("0123456789 ~?>", 30)} {
		masker := newMasker([]string{secret})
		for script, most := range map[string]string{
			`printf %q "$S"`:                            "$''",
			`export -p | grep ' S='`:                    `declare -x S=""`,
			`sh -c 'export -p' | grep ' S='`:            `export S=''`,
			`exec 2>&1; set -x; : "$S"`:                 `+ : $''`,
			`echo "$S" | base64`:                        "XXXX",
			`echo "user:$S" | base64 -w 20`:             "dXNlcjoXXXX",
			`echo "u:$S" | base64 | sed 's/^/  /'`:      "dToXXXX",
			`echo "usr:$S" | base64 | tr +/ -_`:         "dXNyOmXXXXX",
			`printf %s "$S" | od -An -vtx1 | tr -d ' '`: "",
			`echo "${S// /%20}"`:                        "",
			`S=${S// /+}; echo "${S//\?/%3f}"`:          "",
		} {
			cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
			cmd.Env = append(cmd.Environ(), "S="+secret, "LC_ALL=C")
			out, err := cmd.Output()
			got := masker.Mask(string(out))
			if left := strings.TrimSpace(strings.ReplaceAll(got, Hidden, "")); err != nil || !strings.Contains(got, Hidden) || len(left) > len(most)+2 {
				t.Errorf("%s: got %q, %v", script, got, err)
			}
		}
	}
}

func TestTheLastLinesOfALongEncodedSecret(t *testing.T) {
	var secret string
	for i := range 100 {
		secret += fmt.Sprint(i * i)
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	end := encoded[len(encoded)-180:]
	got := newMasker([]string{secret}).Mask(end[:76] + "; " + end[76:152] + "; " + end[152:])
	if len(strings.ReplaceAll(got, Hidden, "")) > 36 {
		t.Errorf("got %q", got)
	}
}

func TestManySecretsWithOnePrefix(t *testing.T) {
	var secrets []string
	for i := range 20000 {
		secrets = append(secrets, fmt.Sprint("token-", i))
	}
	masker := newMasker(secrets)
	if got := masker.Mask(strings.Join(secrets, " ") + " token-x token-199990"); got != strings.Repeat(Hidden+" ", len(secrets))+"token-x "+Hidden+"0" {
		t.Errorf("it ends with %q", got[len(got)-60:])
	}
}
