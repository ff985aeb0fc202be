package config

import (
	"os"
	"strings"
	"testing"
)

func TestAConfigThatEndsInYmlIsNeverPassedOver(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("ORCHD_CONFIG", "")
	write := func(name string) {
		if err := os.WriteFile(name, []byte("state_dir: /from/"+name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("orchd.yml")
	if c, err := Load(""); err != nil || c.StateDir != "/from/orchd.yml" {
		t.Errorf("got %+v, %v", c, err)
	}
	write("orchd.yaml")
	if _, err := Load(""); err == nil || !strings.Contains(err.Error(), "both orchd.yaml and orchd.yml") {
		t.Errorf("got %v", err)
	}
	if _, err := Load("orchd.yaml"); err != nil {
		t.Error(err)
	}
}
