package pillar

import (
	"strings"
	"testing"
)

const withSecrets = `
db: {Password: "hun\"ter<2", url: "pg://u:hun\"ter<2@db", port: 5432}
secrets: {pins: [123456, 456789], short: ab, enabled: true}
/etc/tls/key.pem: "line-one\n  line-two\n"
`

func TestMask(t *testing.T) {
	s := Snapshot{Data: parse(t, withSecrets), Secrets: DefaultSecrets}
	for text, want := range map[string]string{
		`a hun"ter<2 b`: "a # b", `"hun\"ter<2"`: `"#"`, `hun\"ter\u003c2`: "#", "hun%22ter%3C2": "#", "aHVuInRlcjwy": "#",
		"12\x1b[31m34\x1b[m56": "#", "\x1b[1mbold": "\x1b[1mbold",
		"123456789": "#", "> line-two\r\n": "> #\r\n", `line-one\n  line-two\n`: "#", "ab true 5432": "ab true 5432",
	} {
		if got := s.Masker().Mask(text); got != strings.ReplaceAll(want, "#", Hidden) {
			t.Errorf("%q: got %q", text, got)
		}
	}
	if got := (*Snapshot)(nil).Masker().Mask("text"); got != "text" {
		t.Errorf("a nil masker gave %q", got)
	}
}

func TestMasked(t *testing.T) {
	s := Snapshot{Data: parse(t, withSecrets), Secrets: DefaultSecrets}
	want := `{"db":{"Password":"#","url":"pg://u:#@db","port":5432},"secrets":{"pins":["#","#"],"short":"#","enabled":"#"},"/etc/tls/key.pem":"#"}`
	if got := string(s.Masked().Data.JSON()); got != strings.ReplaceAll(want, "#", Hidden) {
		t.Errorf("got %s", got)
	}
	if s.Data.Get("secrets").Get("short").Text != "ab" {
		t.Error("the snapshot was modified")
	}
}

func TestAValueIsASecretIfItsNameIsOne(t *testing.T) {
	s := Snapshot{Data: parse(t, "extraArgs: [{name: oidc-client-secret, value: hunter2}, {name: event-ttl, value: 48h0m}]"), Secrets: DefaultSecrets}
	if got := s.Masker().Mask("--oidc-client-secret=hunter2 --event-ttl=48h0m"); got != "--oidc-client-secret="+Hidden+" --event-ttl=48h0m" {
		t.Errorf("got %q", got)
	}
	if got := string(s.Masked().Data.JSON()); strings.Contains(got, "hunter2") || !strings.Contains(got, "48h0m") {
		t.Errorf("got %s", got)
	}
}

func TestMaskSource(t *testing.T) {
	for _, source := range []string{
		"shown: {password: hunter2}\n",
		"shown: &a hunter2\ntoken: *a\n",
		"shown: 1\nkey: |\n  hunter2\n",
		"shown: 1\nsecrets:\n- a: \"hunter\\x32\"\n",
		"shown: {password:hunter2}\n",
		"shown: https://u:hunter2@h/p?t=hunter2\n",
		"shown: 1\npillar: {secrets: [pin], values: {pin: hunter2}}\n",
		"shown: 1\npin: \"hunter2\n",
		"shown: 1\npassword hunter2\n",
	} {
		got := string(MaskSource([]byte(source), nil))
		if strings.Contains(got, "hunter") || !strings.HasPrefix(got, "shown: ") || strings.Count(got, "\n") != strings.Count(source, "\n") {
			t.Errorf("%q: got %q", source, got)
		}
	}
}
