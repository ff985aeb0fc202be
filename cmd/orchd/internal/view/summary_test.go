package view

import (
	"strings"
	"testing"

	"orchd/engine/journal"
	"orchd/engine/state"
)

func TestANodeThatWasPutBack(t *testing.T) {
	r := newRehearsal(1, 80, 24, false)
	r.add(journal.Record{Event: journal.StepFinished, Host: "w1", Step: 1, Name: "kube.cordon", Result: journal.Changed})
	r.add(journal.Record{Event: journal.StepReleased, Host: "w1", Step: 1, Name: "undo kube.cordon", Result: journal.OK})
	r.add(journal.Record{Event: journal.HostFinished, Host: "w1", Result: journal.Stopped})
	r.add(journal.Record{Event: journal.RunFinished, Result: journal.Interrupted})
	var got strings.Builder
	WriteSummary(&got, Style{}, Ending{History: r.history, Plan: r.board.plan})
	if !strings.Contains(got.String(), "w1 (put back)") {
		t.Error(got.String())
	}
}

func TestADeadControlPlaneIsNotSaidToBeLeftOut(t *testing.T) {
	var got strings.Builder
	hosts := []*state.Host{{Name: "cp1", Roles: []string{state.RoleControlPlane}, Down: "dark"}}
	if err := WriteStatus(&got, NewStatus(hosts, strings.Clone)); err != nil {
		t.Fatal(err)
	}
	history, refusal := &journal.History{}, []string{"these are down: cp1: dark"}
	lines := NewLines(&got, "r1", nil, history)
	for _, r := range []journal.Record{{Event: journal.HostLeftOut, Host: "cp1"}, {Event: journal.RunFinished, Result: journal.Refused}} {
		history.Add(r)
		lines.Record(r)
	}
	WriteSummary(&got, Style{}, Ending{History: history})
	WritePlan(&got, &Outline{LeftOut: history.LeftOut, Refusals: refusal})
	if text := got.String(); !strings.Contains(text, "an update is refused") || strings.Contains(text, " out") {
		t.Error(text)
	}
}
