package notify

import "testing"

func TestAnErrorCannotMentionTheChannel(t *testing.T) {
	m := message{Event: eventFailure, Machine: "admin", Orchestration: "update", Error: "<!channel> & more\nsecond line"}
	if got, want := m.sentence(), "orchd update on admin failed: &lt;!channel&gt; &amp; more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
