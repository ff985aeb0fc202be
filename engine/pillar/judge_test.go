package pillar

import (
	"errors"
	"testing"
	"time"
)

func TestAnErrorMessageIsToldFromAPillar(t *testing.T) {
	for text, want := range map[string]struct{ alone, afterAGoodOne bool }{
		`{"error": "token expired"}`:                          {true, true},
		`{"errors": ["permission denied"], "data": null}`:     {true, true},
		`{"error": {"code": 401}, "requestId": "7"}`:          {true, true},
		`{"success": false, "message": "later"}`:              {true, true},
		`{"error": "expired", "expired_at": 7}`:               {false, true},
		`{"message": "Unauthorized"}`:                         {false, true},
		`{"error": null, "version": "1.31"}`:                  {},
		`{"errors": {"page": "/500.html"}, "version": "1.3"}`: {},
		`{"other": "keys"}`:                                   {},
	} {
		data := parse(t, text)
		if alone, after := reportsFailure(data, nil), reportsFailure(data, parse(t, goodReply)); alone != want.alone || after != want.afterAGoodOne {
			t.Errorf("%s: got %v and %v, want %+v", text, alone, after, want)
		}
	}
}

func TestACacheThatWouldNotPassAsAReplyIsNotServed(t *testing.T) {
	for _, cached := range []string{`{"error": "token expired"}`, goodReply} {
		opts, store, _ := serve(t, reply(503, ""))
		if cached == goodReply {
			opts.API.Required = []string{"windows"}
		}
		must(t, store.write(parse(t, cached), time.Now()))
		if _, err := Load(t.Context(), opts); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s: got %v", cached, err)
		}
	}
}
