package server

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"orchd/cmd/orchd/internal/report"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/view"
	"orchd/modules/abridge"
)

//go:embed templates static
var files embed.FS

var funcs = template.FuncMap{
	"ago":     humanize.Time,
	"bytes":   func(size int64) string { return humanize.IBytes(uint64(size)) },
	"count":   count,
	"day":     func(t time.Time) string { return t.Local().Format("2 Jan 2006") },
	"formFor": formFor,
	"lines":   func(text string) []string { return strings.Split(text, "\n") },
	"seconds": func(s float64) string { return view.Elapsed(time.Duration(s * float64(time.Second))) },
	"some":    func(names []string) string { return abridge.Join(names, ", ") },
	"words":   func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// templates is parsed at the first page, since most invocations of orchd serve none.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(report.Funcs).Funcs(funcs).ParseFS(files, "templates/*.html"))
})

func execute[T any](name string, data T) (template.HTML, error) {
	var text bytes.Buffer
	err := templates().ExecuteTemplate(&text, name, data)
	return template.HTML(text.String()), err
}

// A frame is what every page has around its content.
type frame struct {
	Title, Section string
	User           login.User
	Approvals      int
	Stopping       bool
	Content        template.HTML
}

// A screen is what a page's template gets.
type screen struct {
	User     login.User
	Operator bool
	// Of is the page's own view.
	Of any
}

// render answers 304 where the page is as the browser has it, which makes a live page cheap.
func (s *Server) render(c call, status int, name, title string, of any) error {
	content, err := execute(name+".html", screen{c.user, c.user.Role == login.Operator, of})
	if err != nil {
		return err
	}
	section, _, _ := strings.Cut(c.URL.Path[1:], "/")
	page, err := execute("frame.html", frame{title, section, c.user, s.queue.Count()[queue.AwaitingApproval], s.stopping.Load(), content})
	if err != nil {
		return err
	}
	return c.sendUnlessKnown(status, "text/html; charset=utf-8", []byte(page))
}

func (c call) sendUnlessKnown(status int, contentType string, body []byte) error {
	tag := fmt.Sprintf(`"%x-%x"`, len(body), crc32.ChecksumIEEE(body))
	if c.w.Header().Set("ETag", tag); status == http.StatusOK && c.Header.Get("If-None-Match") == tag {
		c.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return c.send(status, contentType, body)
}

func (s *Server) problemPage(c call, p *problem.Problem) {
	var err error
	switch next := c.URL.RequestURI(); {
	case p == errNoLogin && c.Method == http.MethodGet:
		err = s.showLogin(c, p.Status, next, "")
	case p.Status == http.StatusUnauthorized || p == errTooMany:
		err = s.showLogin(c, p.Status, "", p.Detail)
	default:
		err = s.render(c, p.Status, "problem", p.Title, p)
	}
	if err != nil {
		http.Error(c.w, p.Detail, p.Status)
	}
}

// goTo sends the browser on, unless there is an error.
func (c call) goTo(location string, err error) error {
	if err == nil {
		http.Redirect(c.w, c.Request, location, http.StatusSeeOther)
	}
	return err
}

func (s *Server) getStatic(c call) error {
	body, err := fs.ReadFile(files, "static/"+c.id())
	if err != nil {
		return problem.New(http.StatusNotFound, "there is nothing at %s", c.URL.Path)
	}
	c.w.Header().Set("Cache-Control", "no-cache")
	return c.sendUnlessKnown(http.StatusOK, mime.TypeByExtension(path.Ext(c.id())), body)
}
