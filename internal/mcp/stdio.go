package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ontogate/ontogate/internal/access"
	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/doc"
	"github.com/ontogate/ontogate/internal/tools"
	"github.com/ontogate/ontogate/sif"
)

// Stdio serves one client until its input or the context ends. The client is told when the domain has been edited.
func Stdio(ctx context.Context, d *app.Domain, who access.Principal, in io.Reader, out io.Writer) error {
	role, err := d.RoleOf(who)
	if err != nil {
		return err
	}
	s := newServer(tools.For(d, role), true)
	var following sync.Mutex
	follow := func() error {
		now, err := d.Workspace.Domain(d.ID)
		following.Lock()
		defer following.Unlock()
		if err != nil || now == s.set.Domain {
			return err
		}
		role, err := now.RoleOf(who)
		if err == nil {
			s.offer(tools.For(now, role))
		}
		return err
	}
	s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			switch err := follow(); {
			case err == nil || method == "ping":
				return next(withCaller(ctx, who), method, req)
			case method == "tools/call":
				return resultOf(tools.Failure(d.Workspace, err)), nil
			default:
				return nil, d.Workspace.Explain(err).Errors
			}
		}
	})

	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		for ticks := time.Tick(time.Second); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-ticks:
				_ = follow() // the next request is told
			}
		}
	})
	if err := s.Run(ctx, &lines{w: d.Workspace, in: in, out: out}); !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// lines is the stdio transport. Unlike the SDK's own, it answers a line that it cannot
// read and goes on, and at the end of its input it lets the requests in hand finish.
type lines struct {
	w   *app.Workspace
	in  io.Reader
	out io.Writer

	incoming chan jsonrpc.Message
	closed   chan struct{}
	closing  sync.Once

	writing sync.Mutex
	open    map[jsonrpc.ID]bool // requests that wait for their answer
	idle    *sync.Cond
}

func (l *lines) Connect(context.Context) (sdk.Connection, error) {
	l.incoming, l.closed, l.open, l.idle = make(chan jsonrpc.Message), make(chan struct{}), map[jsonrpc.ID]bool{}, sync.NewCond(&l.writing)
	go l.receive() // it may outlast Close: a read of standard input cannot be interrupted
	return l, nil
}

func (l *lines) receive() {
	defer close(l.incoming)
	in := bufio.NewReaderSize(l.in, 64<<10)
	for ended := false; !ended; {
		m := newMessage(l.w)
		for err := bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
			var part []byte
			part, err = in.ReadSlice('\n')
			_, _ = m.Write(part) // it cannot fail
			ended = err != nil
		}
		if decoded := l.decode(m); decoded != nil {
			select {
			case l.incoming <- decoded:
			case <-l.closed:
				return
			}
		}
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	for len(l.open) > 0 {
		l.idle.Wait()
	}
}

// decode returns nil for a line that is blank, or that it has refused.
func (l *lines) decode(m *message) (decoded jsonrpc.Message) {
	err := m.excess()
	if text := doc.Text(m.text); err == nil && len(bytes.TrimSpace(text)) > 0 {
		if decoded, err = jsonrpc.DecodeMessage(text); err != nil || !json.Valid(text) {
			err = &sif.Error{Code: sif.Malformed, Message: "the line is not one JSON-RPC message", Hint: "Send each message as one line of JSON."}
		}
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if err != nil {
		reply, _ := m.refuse(err)
		_, _ = l.out.Write(append(reply, '\n')) // if the client has gone, its input ends too
		return nil
	}
	if req, ok := decoded.(*jsonrpc.Request); ok && req.IsCall() && req.Method != "subscriptions/listen" {
		l.open[req.ID] = true
	}
	return decoded
}

func (l *lines) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case m, ok := <-l.incoming:
		if ok {
			return m, nil
		}
	case <-l.closed:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, io.EOF
}

func (l *lines) Write(_ context.Context, m jsonrpc.Message) error {
	text, err := encode(m)
	l.writing.Lock()
	defer l.writing.Unlock()
	if response, ok := m.(*jsonrpc.Response); ok {
		delete(l.open, response.ID)
		l.idle.Signal()
	}
	if err == nil {
		_, err = l.out.Write(append(text, '\n'))
	}
	return err
}

// encode spares a result, which is compact JSON already, the SDK's second pass over it.
func encode(m jsonrpc.Message) ([]byte, error) {
	response, ok := m.(*jsonrpc.Response)
	if !ok || response.Error != nil || response.Result == nil {
		return jsonrpc.EncodeMessage(m)
	}
	id, err := json.Marshal(response.ID.Raw())
	text := append(make([]byte, 0, len(response.Result)+len(id)+40), `{"jsonrpc":"2.0","id":`...)
	return append(append(append(append(text, id...), `,"result":`...), response.Result...), '}'), err
}

func (l *lines) Close() error {
	l.closing.Do(func() { close(l.closed) })
	l.writing.Lock()
	defer l.writing.Unlock()
	clear(l.open)
	l.idle.Signal()
	return nil
}

func (l *lines) SessionID() string { return "" }
