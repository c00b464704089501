// Package mongo is the adapter for MongoDB. It filters, sorts and aggregates in
// the server, and leaves relations to the engine.
package mongo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	wire "go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/source"
)

const connectTimeout = 3 * time.Second

// A Source is one MongoDB database.
type Source struct {
	config      source.Config
	schema      layout.Schema
	collections map[string]*collection // by entity
	db          *driver.Database
	// writer is held by the write under way; the others wait for it in order.
	writer      chan struct{}
	state       atomic.Pointer[serverState]
	lockCreated atomic.Bool
}

// A serverState is what the server reported when it was last checked. It expires after [layout.Recheck].
type serverState struct {
	checkedAt    time.Time
	transactions bool
	// existing names the collections of an unmanaged source, and collated those of them that have a default collation.
	existing, collated map[string]bool
}

// Open returns the source at a mongodb:// or mongodb+srv:// URL. It connects in the background.
func Open(config source.Config) (*Source, error) {
	schema, err := layout.Derive(config)
	if err != nil {
		return nil, err
	}
	s := &Source{config: config, schema: schema, collections: map[string]*collection{}, writer: make(chan struct{}, 1)}
	for i, t := range schema {
		if s.collections[t.Entity], err = bind(config, t, config.Entities[i]); err != nil {
			return nil, err
		}
	}
	invalid := errors.New("the URL is not valid: write mongodb://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	parsed, err := connstring.ParseAndValidate(config.URL)
	if err != nil || parsed.Database == "" {
		return nil, invalid
	}
	settings := options.Client().SetServerSelectionTimeout(connectTimeout).ApplyURI(config.URL)
	if config.Pool > 0 {
		settings.SetMaxPoolSize(uint64(config.Pool))
	}
	client, err := driver.Connect(settings.SetAppName(appName(parsed.Database)).SetReadPreference(readpref.Primary()).SetWriteConcern(durableWrites()))
	if err != nil {
		return nil, invalid
	}
	s.db = client.Database(parsed.Database)
	return s, nil
}

func appName(database string) string { return "ontogate " + database }

func durableWrites() *writeconcern.WriteConcern {
	return &writeconcern.WriteConcern{W: "majority", Journal: new(true)}
}

// Kind is mongodb.
func (*Source) Kind() string { return "mongodb" }

// Capabilities has transactions on a replica set or a sharded cluster.
func (s *Source) Capabilities(ctx context.Context) (source.Capabilities, error) {
	st, err := s.currentState(ctx)
	if err != nil {
		return source.Capabilities{}, err
	}
	return source.Capabilities{Transactions: st.transactions, Queries: true}, nil
}

// Ping asks the server afresh whether it has all that the ontology needs.
func (s *Source) Ping(ctx context.Context) error {
	s.state.Store(nil)
	st, err := s.currentState(ctx)
	if err != nil || s.config.Managed {
		return err
	}
	for _, t := range s.schema {
		if !t.Internal() && !st.existing[t.Name] {
			return layout.Behind(s.config, t.Entity, nil)
		}
	}
	return nil
}

// Close ends every connection.
func (s *Source) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	return s.db.Client().Disconnect(ctx)
}

func (s *Source) currentState(ctx context.Context) (*serverState, error) {
	if st := s.state.Load(); st != nil && time.Since(st.checkedAt) < layout.Recheck {
		return st, nil
	}
	var hello struct {
		SetName string `bson:"setName"`
		Msg     string `bson:"msg"`
	}
	if err := s.db.RunCommand(ctx, doc("hello", 1)).Decode(&hello); err != nil {
		return nil, s.translateError(ctx, err, nil)
	}
	st := &serverState{checkedAt: time.Now(), transactions: hello.SetName != "" || hello.Msg == "isdbgrid", existing: map[string]bool{}}
	if s.config.Managed {
		m, err := s.Manifest(ctx)
		if err == nil {
			err = m.Check(s.config, s.schema)
		}
		if err != nil {
			return nil, err
		}
	} else {
		names, err := adminSession{s}.Tables(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			st.existing[name] = true
		}
		if st.collated, err = s.collatedCollections(ctx); err != nil {
			return nil, err
		}
	}
	s.state.Store(st)
	return st, nil
}

func doc(key string, value any) bson.D { return bson.D{{Key: key, Value: value}} }

// translateError turns a driver's error into a [source.Error] in the ontology's words.
// target is the collection of the request, or nil.
func (s *Source) translateError(ctx context.Context, err error, target *collection) error {
	if _, ours := errors.AsType[*source.Error](err); ours || err == nil {
		return err
	}
	failed := func(failure source.Failure, what string) error {
		return &source.Error{Failure: failure, Message: fmt.Sprintf("the source %s %s", s.config.Name, what), Err: err}
	}
	server, answered := errors.AsType[driver.ServerError](err)
	has := func(codes ...int) bool { return answered && slices.ContainsFunc(codes, server.HasErrorCode) }
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
		return failed(source.Unreachable, "did not answer in time")
	case has(18) || strings.Contains(err.Error(), "auth error"):
		return failed(source.Unreachable, "refused the login: check the user and password in its URL")
	case driver.IsDuplicateKeyError(err) && target != nil:
		return &source.Error{Failure: source.Duplicate, Message: target.duplicateMessage(err), Err: err}
	case has(13):
		return failed(source.Rejected, "does not grant its user the right to do this")
	case has(121, 66, 28, 166):
		return failed(source.Rejected, "refused the change by a rule of its own")
	case has(241, 10334, 17419, 16755, 16006) || errors.Is(err, wire.ErrDocumentTooLarge):
		return failed(source.Rejected, "cannot hold or convert a value that large or of that form")
	case has(388) || (answered && server.HasErrorMessage("transaction is too large")):
		return failed(source.Unsupported, "has no room in its cache for a transaction this large: split it")
	case has(10107, 13435):
		return failed(source.Unreachable, "is a secondary, and takes no writes: name the replica set in its URL")
	case driver.IsNetworkError(err) || driver.IsTimeout(err) || has(91, 189, 11600, 11602, 13436):
		return failed(source.Unreachable, "cannot be reached")
	case has(112, 251, 24, 246, 11601) || (answered && server.HasErrorLabel("TransientTransactionError")):
		return &source.Error{Failure: source.Contended, Err: err}
	case !answered:
		return failed(source.Unreachable, "cannot be reached")
	}
	return err
}
