package ssh

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHostThatDiesUnderAScriptIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told, died := false, time.Now().Add(time.Hour)
		e := &execution{
			Command: Command{Receipt: "r", MayHaveStarted: true, Waiting: func(string) { told = true }},
			host:    &Host{pool: &Pool{ctx: t.Context()}},
		}
		_, err := e.persist(t.Context(), func(context.Context) (Result, error) {
			if time.Now().Before(died) {
				return Result{}, ErrConnectionLost
			}
			return Result{}, ErrUnreachable
		})
		if waited := time.Since(died).Round(time.Minute); !errors.Is(err, ErrUnreachable) || waited != maxSilence || !told {
			t.Errorf("got %v after %s of silence; the operator was told: %t", err, waited, told)
		}
	})
}
