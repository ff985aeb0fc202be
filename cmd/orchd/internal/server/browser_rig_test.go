//go:build e2e

package server

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
)

var screenshots = flag.String("screenshots", "", "save a picture of each screen, wide and narrow, in this `folder`")

// freeAddress is for a server that must know its port before it starts, or keep it across a restart.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func (r *rig) browser() *rod.Browser {
	path, err := exec.LookPath("chromium")
	r.must(err)
	chromium := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("hide-scrollbars").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	address, err := chromium.Launch()
	r.must(err)
	browser := rod.New().ControlURL(address).NoDefaultDevice().WithPanic(func(failure any) { r.t.Helper(); r.t.Fatal(failure) }).MustConnect()
	r.t.Cleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	return browser
}

// A tab has cookies of its own. The test fails on a script's error, and on anything that the content security policy blocks.
type tab struct {
	*rod.Page
	r *rig
}

func (r *rig) tab(browser *rod.Browser, user string) tab {
	p := tab{browser.MustIncognito().MustPage(), r}
	go p.Context(r.t.Context()).EachEvent(
		func(e *proto.RuntimeExceptionThrown) {
			r.t.Errorf("the script failed: %+v", e.ExceptionDetails.Exception)
		},
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				r.t.Errorf("the browser says: %s", e.Entry.Text)
			}
		},
	)()
	if p.size(1280, 800, "light"); user != nobody {
		p.visit("/login?token=" + tokenOf(user))
	}
	return p
}

func (p tab) size(width, height int, scheme string) {
	p.MustSetViewport(width, height, 1, false)
	p.r.must(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(p))
}

func (p tab) visit(path string) tab {
	p.MustNavigate(p.r.server.URL() + path)
	return p
}

// until evaluates a function again and again, also across loads of the page, until it returns true.
func (p tab) until(what, function string, args ...any) tab {
	p.r.t.Helper()
	holds := false
	defer func() {
		if !holds {
			text, _ := p.Eval(`() => location.href + "\n" + document.body.innerText`)
			p.r.t.Logf("the page: %v", text)
		}
	}()
	p.r.await(what, func() bool {
		result, err := p.Eval(`(...args) => document.readyState === "complete" && Boolean((`+function+`)(...args))`, args...)
		if holds = err == nil && result.Value.Bool(); !holds {
			time.Sleep(150 * time.Millisecond) // Each look lays the page out.
		}
		return holds
	})
	return p
}

func (p tab) shows(texts ...string) tab {
	p.r.t.Helper()
	return p.until(fmt.Sprintf("the texts %q", texts), `(texts) => texts.every((text) => document.body.innerText.includes(text))`, texts)
}

func (p tab) lacks(text string) tab {
	p.r.t.Helper()
	return p.until("a page without "+text, `(text) => !document.body.innerText.includes(text)`, text)
}

// press moves the focus to the visible control that begins with the text, and presses Enter. So all of it works by keyboard.
func (p tab) press(text string) tab {
	p.r.t.Helper()
	p.until("the control "+text, `(text) => {
		const control = [...document.querySelectorAll("a, button, summary")].find((e) => e.checkVisibility() && e.innerText.trim().startsWith(text));
		return control?.focus(), control && document.activeElement === control;
	}`, text)
	p.r.must(proto.InputDispatchKeyEvent{Type: "keyDown", Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}.Call(p))
	return p
}

func (p tab) fill(name, text string) tab {
	p.r.t.Helper()
	p.until("the field "+name, `(name) => {
		const field = document.getElementsByName(name)[0];
		return field?.focus(), field?.select(), field;
	}`, name)
	p.MustInsertText(text)
	return p
}

// screen fails if the page is wider than a phone or a desktop, or has a field without a label.
func (p tab) screen(name string) tab {
	p.r.t.Helper()
	for _, shape := range []struct {
		name, scheme  string
		width, height int
	}{{"narrow", "dark", 390, 800}, {"wide", "light", 1280, 800}} {
		p.size(shape.width, shape.height, shape.scheme)
		faults := p.MustEval(`() => [
			document.documentElement.scrollWidth > innerWidth ? "it scrolls sideways" : "",
			...[...document.querySelectorAll("input:not([type=hidden]), select")].filter((e) => !e.labels.length && !e.ariaLabel).map((e) => e.name + " has no label"),
		].join(" ")`).Str()
		if strings.TrimSpace(faults) != "" {
			p.r.t.Errorf("%s, %s: %s", name, shape.name, faults)
		}
		if *screenshots != "" {
			p.MustScreenshotFullPage(filepath.Join(*screenshots, name+"-"+shape.name+".png"))
		}
	}
	return p
}
