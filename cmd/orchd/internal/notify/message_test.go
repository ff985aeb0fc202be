package notify

import "testing"

func TestAnErrorCannotMentionTheChannel(t *testing.T) {
	m := message{Event: eventFailure, Machine: "admin", Orchestration: "update", Error: "<!channel> & @all [a](b)\nsecond line"}
	if got, want := m.sentence(), "orchd update on admin failed: &lt;!channel&gt; &amp; @\u200ball [a] (b)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
