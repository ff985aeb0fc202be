package server

import (
	"cmp"
	"html/template"
	"net/http"

	"orchd/cmd/orchd/internal/report"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/server/runs"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

type runView struct {
	runs.Picture
	// Request has no ID if the command line has started the run.
	Request queue.Request
	// Open says that it can be resumed or aborted, and Pending that one of these has been asked for.
	Open, Pending bool
}

func (s *Server) runPage(c call) error {
	run, err := s.runs.Get(c.id())
	if err != nil {
		return err
	}
	picture, err := s.runs.Feed(run).Draw(c.Context(), s.runner, drawBoard)
	if err != nil {
		return err
	}
	v := runView{Picture: picture, Open: queue.Unfinished(picture.Status) || picture.Status == string(journal.Failed)}
	v.Request, _ = s.queue.OfRun(run.ID)
	v.Pending = v.Open && (v.Request.State == queue.Queued || v.Request.State == queue.Running)
	return s.render(c, http.StatusOK, "run", cmp.Or(picture.Orchestration, "run")+": "+picture.Status, v)
}

func drawBoard(run report.Run) (template.HTML, error) { return execute("board.html", newBoard(run)) }

type hostView struct {
	// Host is empty for the admin node.
	Run, Status, Host string
	Tasks             []journal.TaskHistory
}

// hostPage shows one host's steps with their output.
func (s *Server) hostPage(c call) error {
	run, err := s.runs.Get(c.id())
	if err != nil {
		return err
	}
	v := hostView{Run: run.ID, Host: c.URL.Query().Get("name")}
	s.runs.Feed(run).Inspect(func(detail view.RunDetail) {
		v.Status = detail.Status
		for _, state := range detail.States {
			if task := detail.Task(state.Name, v.Host); task != nil {
				v.Tasks = append(v.Tasks, copyOf(task))
			}
		}
	})
	return s.render(c, http.StatusOK, "host", cmp.Or(v.Host, "admin node")+" in run "+run.ID, v)
}

func copyOf(task *journal.TaskHistory) journal.TaskHistory {
	own := *task
	own.Steps = nil
	for _, step := range task.Steps {
		own.Steps = append(own.Steps, new(*step))
	}
	return own
}

func (s *Server) pressPause(c call) error {
	return c.goTo("/runs/"+c.id(), s.queue.Pause(c.Context(), c.id(), c.user))
}

func (s *Server) pressResume(c call) error {
	form, err := c.form()
	if err != nil {
		return err
	}
	choice := form.Get("choice")
	if choice != "" && choice != "retry" && choice != "skip" {
		return badInput("choice must be retry or skip")
	}
	_, err = s.queue.Resume(c.id(), c.user, queue.Resumption{Choice: choice})
	return c.goTo("/runs/"+c.id(), err)
}

func (s *Server) pressAbort(c call) error {
	_, err := s.queue.Abort(c.id(), c.user)
	return c.goTo("/runs/"+c.id(), err)
}
