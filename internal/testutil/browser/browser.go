// Package browser drives Chromium as a person would, for tests and screenshots.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// A Browser is one window with a profile of its own.
type Browser struct {
	ctx context.Context
	// fatal is called when something cannot be done, and must not return.
	fatal func(...any)
	// Close ends the process.
	Close func()

	mu                                 sync.Mutex
	consoleErrors, requests, questions []string
}

// Find returns the path of Chromium.
func Find() (string, error) { return exec.LookPath("chromium") }

// Start starts a browser that can reach nothing but loopback.
func Start(path string, fatal func(...any)) *Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true), chromedp.Flag("font-render-hinting", "none"))
	process, end := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(process) // it ends with the process
	b := &Browser{ctx: ctx, fatal: fatal, Close: end}
	messages := chromedp.Console(ctx)
	requests := chromedp.Events(ctx, network.RequestWillBeSent)
	note := func(list *[]string, text string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		*list = append(*list, text)
	}
	go func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" || m.Type == "warning") {
				note(&b.consoleErrors, m.Text+" at "+m.URL)
			}
		}
	}()
	go func() {
		for r, err := range requests {
			if err == nil {
				note(&b.requests, r.Request.URL)
			}
		}
	}()
	dialogs := chromedp.Events(ctx, page.JavascriptDialogOpening)
	go func() {
		for d, err := range dialogs {
			if err == nil {
				note(&b.questions, d.Message)
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: d.Type == "beforeunload"}) // it may have closed
			}
		}
	}()
	b.Resize(1440, 900, 1)
	return b
}

// ConsoleErrors returns the errors and warnings that the console has had.
func (b *Browser) ConsoleErrors() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.consoleErrors)
}

// Questions returns what pages have asked in dialogs. The answer is no, except to whether to leave a page.
func (b *Browser) Questions() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.questions)
}

// Requests returns the addresses that pages have asked for.
func (b *Browser) Requests() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests)
}

func (b *Browser) must(err error) {
	if err != nil {
		b.fatal(err)
	}
}

const actionTimeout = 45 * time.Second

func (b *Browser) do(steps ...chromedp.Action[chromedp.Void]) {
	ctx, cancel := context.WithTimeout(b.ctx, actionTimeout)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

// Resize sets the size of the window.
func (b *Browser) Resize(width, height int64, scale float64) {
	b.do(chromedp.EmulateViewport(width, height, chromedp.EmulateScale(scale)))
}

// Prefer sets the colour scheme of the system: light or dark.
func (b *Browser) Prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	b.must(err)
}

// Go opens a page, and waits for the parts that follow it.
func (b *Browser) Go(address string) {
	b.do(chromedp.Navigate(address))
	b.WaitLoaded()
}

// WaitLoaded waits until nothing on the page is loading.
func (b *Browser) WaitLoaded() {
	b.Until(`![...document.querySelectorAll('.loading, [aria-busy]')].some(e => e.checkVisibility())`)
}

// Eval returns the value of a script.
func Eval[T any](b *Browser, script string) T {
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	b.must(err)
	return value
}

// Until waits for a script to be true on a page that has loaded, which need not be the present one.
func (b *Browser) Until(script string) {
	for start := time.Now(); time.Since(start) < actionTimeout; time.Sleep(25 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && !!("+script+")")); holds { // it fails between pages
			return
		}
	}
	b.fatal(fmt.Sprintf("gave up waiting for %s\nconsole: %q\non %s", script, b.ConsoleErrors(), Eval[string](b, "location.href + '\\n' + document.body.innerText")))
}

func quote(s string) string {
	text, _ := json.Marshal(s) // a string always can be
	return string(text)
}

// first is a script for the first visible element that matches a selector and holds a text.
func first(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && (e.innerText ?? e.textContent).includes(%s))", quote(selector), quote(text))
}

// See waits for an element that matches a selector and holds each of some texts.
func (b *Browser) See(selector string, texts ...string) {
	for _, text := range append(texts, "") {
		b.Until(first(selector, text))
	}
}

// Click clicks, with the mouse, the first element that matches a selector and holds a text.
func (b *Browser) Click(selector, text string) {
	b.See(selector, text)
	at := Eval[[2]float64](b, "(e => { e.scrollIntoView({block: 'center'}); const r = e.getClientRects()[0]; return [r.x + r.width / 2, r.y + r.height / 2] })("+first(selector, text)+")")
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// namedKeys are those that [Browser.Press] takes a stand-in for.
var namedKeys = map[rune]input.DispatchKeyEventParams{
	'\r': {Type: "keyDown", Key: "Enter", WindowsVirtualKeyCode: 13, Text: "\r"},
	'⎋':  {Type: "rawKeyDown", Key: "Escape", WindowsVirtualKeyCode: 27},
	'↓':  {Type: "rawKeyDown", Key: "ArrowDown", WindowsVirtualKeyCode: 40},
}

// Press presses some keys, of which \r is Enter, ⎋ Escape and ↓ the arrow. The text goes with the key, so a page that takes the key gets no text.
func (b *Browser) Press(keys string) {
	for _, r := range keys {
		key, named := namedKeys[r]
		if !named {
			key = input.DispatchKeyEventParams{Type: "keyDown", Key: string(r), Text: string(r)}
		}
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, key)
		b.must(err)
	}
}

// Fill replaces the text of a field, and leaves the cursor there.
func (b *Browser) Fill(selector, text string) {
	b.See(selector)
	Eval[bool](b, fmt.Sprintf("(e => { e.focus(); e.select(); return document.execCommand('insertText', false, %s) })(%s)", quote(text), first(selector, "")))
}

// Choose sets the value of a select, or of a field for a date or a time.
func (b *Browser) Choose(selector, value string) {
	b.See(selector)
	if !Eval[bool](b, fmt.Sprintf("(e => (e.value = %s, e.dispatchEvent(new Event('change', {bubbles: true})), e.value === %[1]s))(%s)", quote(value), first(selector, ""))) {
		b.fatal(selector + " cannot be " + value)
	}
}

// Upload chooses a file.
func (b *Browser) Upload(selector, path string) {
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

// Screenshot returns the window as a PNG.
func (b *Browser) Screenshot() []byte {
	image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.must(err)
	return image
}
