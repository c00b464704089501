//go:build unix

package testserver

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A Cluster is a PostgreSQL server of one test's own, which it may crash.
type Cluster struct {
	t              testing.TB
	bin, dir, port string
	server         *exec.Cmd
}

// NewCluster starts a server from the same programs as the shared one. It ends with the test.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	shared, err := pgx.Connect(t.Context(), variable(t, "POSTGRES"))
	c.must(err)
	c.must(shared.QueryRow(t.Context(), "SELECT setting FROM pg_config WHERE name = 'BINDIR'").Scan(&c.bin))
	c.must(shared.Close(t.Context()))
	c.create("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	return c
}

// create makes the server's folder with a program, and starts it.
func (c *Cluster) create(program string, args ...string) {
	var err error
	c.dir, err = os.MkdirTemp("", "ontogate-cluster-") // another user cannot enter t.TempDir
	c.must(err)
	c.t.Cleanup(func() { c.must(os.RemoveAll(c.dir)) })
	if os.Getuid() == 0 {
		c.must(os.Chown(c.dir, nobody, nobody))
	}
	if out, err := c.command(program, args...).CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", program, err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	_, c.port, _ = net.SplitHostPort(free.Addr().String())
	c.must(free.Close())
	c.t.Cleanup(c.Crash)
	c.Start()
}

// Standby starts a synchronous standby of the server, which from then on acknowledges only what both have.
func (c *Cluster) Standby() *Cluster {
	standby := &Cluster{t: c.t, bin: c.bin}
	standby.create("pg_basebackup", "-d", c.url("postgres"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	Exec(c.t, c.url("postgres"), "ALTER SYSTEM SET synchronous_standby_names = '*'")
	Exec(c.t, c.url("postgres"), "SELECT pg_reload_conf()")
	for len(Query(c.t, c.url("postgres"), "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'")) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return standby
}

// Promote makes a standby the primary.
func (c *Cluster) Promote() { Exec(c.t, c.url("postgres"), "SELECT pg_promote()") }

// Address returns its host and port.
func (c *Cluster) Address() string { return "127.0.0.1:" + c.port }

const nobody = 65534

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, program), append(args, "-D", c.dir)...)
	cmd.Dir = c.dir
	if os.Getuid() == 0 { // PostgreSQL refuses to run as root
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (c *Cluster) url(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%s/%s?sslmode=disable", c.port, database)
}

// Database returns the URL of a new database.
func (c *Cluster) Database() string {
	name := newName()
	Exec(c.t, c.url("postgres"), "CREATE DATABASE "+name)
	return c.url(name)
}

// Start starts the server, and waits until it takes connections.
func (c *Cluster) Start() {
	c.server = c.command("postgres", "-p", c.port, "-h", "127.0.0.1", "-k", "", "-c", "fsync=off", "-c", "max_connections=300")
	c.must(c.server.Start())
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		conn, err := pgx.Connect(context.Background(), c.url("postgres"))
		if err == nil {
			c.must(conn.Close(context.Background()))
			return
		}
		if time.Since(start) > time.Minute {
			c.must(err)
		}
	}
}

// Crash ends the server without a checkpoint, so that it must recover from its log.
func (c *Cluster) Crash() {
	if c.server != nil && c.server.Process != nil {
		_ = c.server.Process.Signal(syscall.SIGQUIT)
		_ = c.server.Wait() // it may have ended by itself
	}
	c.server = nil
}
