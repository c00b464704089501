package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
)

const (
	// inlineCallTimeout is how long a request may keep the next line from being read.
	inlineCallTimeout = 5 * time.Millisecond
	// editCheckInterval is how often a session looks for a new version of its domain.
	editCheckInterval = time.Second
)

// Stdio serves one client until its input or the context ends, and then waits for the requests that are running.
// Each request uses the newest version of the domain, and the client is told when there is a new one.
// A read of in cannot be interrupted, so one may outlast the call.
func Stdio(ctx context.Context, w *app.Workspace, domain string, who access.Principal, in io.Reader, out io.Writer) error {
	s := &session{
		workspace: w, domain: domain, who: who, in: bufio.NewReaderSize(in, 64<<10), out: out,
		ended: make(chan error, 1), running: map[string]context.CancelFunc{}, subscriptions: map[string]subscription{},
	}
	version, err := s.currentVersion()
	if err != nil {
		return err
	}
	defer s.close()
	go s.readLoop(ctx)
	for ticks := time.Tick(editCheckInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-s.ended:
			return err
		case <-ticks:
			if now, err := s.currentVersion(); err == nil && now != version { // the next request reports an error
				version = now
				s.announceEdit()
			}
		}
	}
}

// A session is the stdio transport: one JSON-RPC message a line, in each direction.
// It holds no version of its domain between requests.
type session struct {
	workspace *app.Workspace
	domain    string
	who       access.Principal

	// in and initialized belong to the one goroutine that is reading.
	in          *bufio.Reader
	initialized bool
	// ended receives the outcome of reading: nil at the end of the input.
	ended chan error
	// requests counts those that are running. A write must end before its workspace is closed.
	requests sync.WaitGroup

	// mu guards the maps, whose keys are request ids, and closed.
	mu            sync.Mutex
	running       map[string]context.CancelFunc
	subscriptions map[string]subscription
	closed        bool

	// writing keeps lines apart. It may be taken while mu is held.
	writing sync.Mutex
	out     io.Writer
}

// acquire returns a server for the newest version of the domain, which the caller must release.
func (s *session) acquire() (server, error) {
	d, err := s.workspace.Acquire(s.domain)
	if err != nil {
		return server{}, err
	}
	srv, err := newServer(d, s.who)
	if err != nil {
		d.Release()
	}
	srv.notifies = true
	return srv, err
}

// currentVersion returns a domain that has been released, and so is good only for comparing.
func (s *session) currentVersion() (*app.Domain, error) {
	srv, err := s.acquire()
	if err != nil {
		return nil, err
	}
	defer srv.set.Domain.Release()
	return srv.set.Domain, nil
}

// readLoop runs each request on the goroutine that read it, since waking another thread takes about as long
// as a lookup. If a request outlasts inlineCallTimeout, a new goroutine takes over the reading.
func (s *session) readLoop(ctx context.Context) {
	for {
		m, err := s.readLine()
		if errors.Is(err, io.EOF) {
			s.ended <- nil
			return
		} else if err != nil {
			s.ended <- fmt.Errorf("read a request: %w", err)
			return
		}
		run, open := s.accept(ctx, m)
		if !open {
			return
		}
		if run == nil {
			continue
		}
		takeover := time.AfterFunc(inlineCallTimeout, func() { s.readLoop(ctx) })
		run()
		stillReading := takeover.Stop()
		if !stillReading {
			return
		}
	}
}

// readLine returns the next line that is not blank. The last need not end in a newline.
func (s *session) readLine() (*message, error) {
	m := &message{workspace: s.workspace}
	for {
		part, err := s.in.ReadSlice('\n')
		_, _ = m.Write(part)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case len(m.content()) > 0 || m.exceededLimit() != nil:
			return m, nil
		case err != nil:
			return nil, err
		default:
			m = &message{workspace: s.workspace}
		}
	}
}

// accept does what a message asks of the session itself, in the order of the input.
// If the message is a request for the server, it returns the function that answers it.
func (s *session) accept(ctx context.Context, m *message) (run func(), open bool) {
	r, refusal := m.decode()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, false
	case r == nil:
		s.send(refusal.text)
		return nil, true
	case r.ID == nil:
		s.notified(r)
		return nil, true
	}
	if e := s.validate(r); e != nil {
		s.send(errorResponse(r.ID, e).text)
		return nil, true
	}
	switch r.Method {
	case methodInitialize:
		s.initialized = true
	case methodListen:
		sub := subscription{r.ID, *r.Params.Notifications}
		s.subscriptions[string(r.ID)] = sub
		s.send(sub.acknowledgment())
		return nil, true
	}
	return s.start(ctx, r), true
}

// validate adds the rules of a session to those of [request.validate]. The caller holds mu.
func (s *session) validate(r *request) *rpcError {
	if e := r.validate(); e != nil {
		return e
	}
	switch {
	case !r.modern() && !s.initialized && r.Method != methodInitialize && r.Method != methodPing:
		return errorf(codeInvalidParams, "send initialize first, or io.modelcontextprotocol/protocolVersion in params._meta")
	case s.running[string(r.ID)] != nil:
		return errorf(codeInvalidRequest, "a request with this id is still running")
	}
	return nil
}

// notified handles a notification, and ignores those that it does not know. The caller holds mu.
func (s *session) notified(r *request) {
	switch r.Method {
	case "notifications/initialized":
		s.subscriptions[""] = subscription{filter: listFilter{Tools: true, Prompts: true, Resources: true}}
	case methodCancelled:
		if !validID(r.Params.RequestID) {
			return
		}
		id := string(r.Params.RequestID)
		if cancel := s.running[id]; cancel != nil {
			cancel()
		}
		delete(s.subscriptions, id)
	}
}

// start registers a request as running, and returns the function that answers it. The caller holds mu.
func (s *session) start(sessionCtx context.Context, r *request) func() {
	ctx, cancel := context.WithCancel(sessionCtx)
	s.running[string(r.ID)] = cancel
	s.requests.Add(1)
	return func() {
		defer s.requests.Done()
		defer cancel()
		answer := s.respond(ctx, r)
		s.mu.Lock()
		delete(s.running, string(r.ID))
		s.mu.Unlock()
		// The specification wants no response to a request that its client has cancelled.
		if cancelledByClient := ctx.Err() != nil && sessionCtx.Err() == nil; !cancelledByClient {
			s.send(answer.text)
		}
	}
}

func (s *session) respond(ctx context.Context, r *request) response {
	srv, err := s.acquire()
	switch {
	case err == nil:
		defer srv.set.Domain.Release()
		return srv.respond(ctx, r)
	case r.Method == methodPing: // the process is alive, even if its domain or role has been removed
		return r.succeed([]byte("{}"), "")
	}
	return r.fail(s.workspace, err)
}

func (s *session) announceEdit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.subscriptions {
		for _, text := range sub.changes() {
			s.send(text)
		}
	}
}

func (s *session) send(text []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = s.out.Write(append(text, '\n')) // if the client has gone, its input ends too
}

// close accepts no more messages, waits for the running requests, and ends the subscriptions.
func (s *session) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.requests.Wait()
	for _, sub := range s.subscriptions {
		if sub.id != nil {
			s.send(sub.end())
		}
	}
}
