// Package testprocess runs a test's own binary as the real program.
package testprocess

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/cli"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

// dieAt makes the test's binary the real program, which kills itself at the step of that name.
const dieAt = "TEST_DIE_AT"

// Main is the TestMain of a package that starts programs.
func Main(m *testing.M) {
	step, child := os.LookupEnv(dieAt)
	if !child {
		os.Exit(m.Run())
	}
	os.Exit(cli.Main(app.Options{Step: func(name string) {
		if self, _ := os.FindProcess(os.Getpid()); name == step {
			_ = self.Kill()
			select {}
		}
	}}))
}

// A Program says how to start ontogate.
type Program struct {
	Dir string
	// Env is the whole environment.
	Env map[string]string
	// DieAt names the step at which it kills itself, and Ulimit holds arguments for the shell's ulimit. Both may be empty.
	DieAt, Ulimit string
	// Binary is another test binary that calls [Main], or empty for this one.
	Binary string
}

// A Process is a program that has started. It ends with the test, if not before.
type Process struct {
	// URL is where it serves.
	URL string
	// Ended is closed once it has.
	Ended chan struct{}

	cmd    *exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
}

// Command returns a command that has not started.
func (p Program) Command(args ...string) *exec.Cmd {
	args = append([]string{cmp.Or(p.Binary, os.Args[0]), "-C", p.Dir}, args...)
	if p.Ulimit != "" {
		args = append([]string{"sh", "-c", "ulimit " + p.Ulimit + ` && exec "$@"`, "sh"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	// Under `go test -cover`, GOCOVERDIR is where the program adds its own coverage.
	cmd.Env = []string{dieAt + "=" + p.DieAt, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	for name, value := range p.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Start starts a command.
func (p Program) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	process := &Process{cmd: p.Command(args...), Ended: make(chan struct{})}
	process.cmd.Stdout = process
	process.cmd.Stderr = process
	testspace.Must(t, process.cmd.Start())
	go func() {
		_ = process.cmd.Wait() // Wait returns the status
		close(process.Ended)
	}()
	t.Cleanup(func() {
		process.Kill()
		// The race detector changes the exit status only of a process that is not killed.
		if _, report, found := strings.Cut(process.Output(), "WARNING: DATA RACE"); found {
			t.Errorf("the process has a data race:%s", report)
		}
	})
	return process
}

// Serve starts a server without authentication, and waits until it answers.
func (p Program) Serve(t testing.TB) *Process {
	t.Helper()
	return p.Start(t, "serve", "--no-auth", "--addr", "127.0.0.1:0").Await(t)
}

var serving = regexp.MustCompile(`serving.*(http://[\d.:]+)`)

// Await waits until a server answers.
func (p *Process) Await(t testing.TB) *Process {
	t.Helper()
	testspace.Eventually(t, "the server answers", func() bool {
		ended := p.ended()
		if m := serving.FindStringSubmatch(p.Output()); m != nil {
			p.URL = m[1]
		} else if ended {
			t.Fatalf("the server has ended: %s", p.Output())
		}
		return p.URL != ""
	})
	return p
}

func (p *Process) ended() bool {
	select {
	case <-p.Ended:
		return true
	default:
		return false
	}
}

func (p *Process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

// Output returns what it has printed and logged so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Wait returns its exit status, which is -1 if it was killed.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	testspace.Eventually(t, "the process ends", p.ended)
	return p.cmd.ProcessState.ExitCode()
}

// Stop asks it to end, and returns its exit status.
func (p *Process) Stop(t testing.TB) int {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait(t)
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// PeakMemory returns the most bytes that it has had resident. It works on Linux.
func (p *Process) PeakMemory(t testing.TB) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	testspace.Must(t, err)
	kib, err := strconv.Atoi(string(peakMemory.FindSubmatch(status)[1]))
	testspace.Must(t, err)
	return kib << 10
}

// Signal sends it a signal, unless it has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill ends it at once.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.Ended
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}, Timeout: 2 * time.Minute}

// Send makes a request such as "POST /path", with headers as names and values in turn. The status is zero if there is no whole answer.
func (p *Process) Send(request string, body io.Reader, headers ...string) (status int, text string) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, p.URL+path, body)
	if err != nil {
		return 0, err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(answer)
}

// Post sends a body of a media type to a path under /api/domains/.
func (p *Process) Post(path, mediaType, body string) (status int, text string) {
	return p.Send("POST /api/domains/"+path, strings.NewReader(body), "Content-Type", mediaType)
}
