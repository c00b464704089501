// Serverctl does for scripts/servers what a shell cannot do portably.
//
//	serverctl ports N           print N free loopback ports
//	serverctl wait ADDRESS...   wait until each accepts connections
//	serverctl initiate ADDRESS  make a MongoDB server a replica set of one
//	serverctl shard ROUTER SET/ADDRESS  make the configuration server and one more replica set the shards of a cluster
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

func main() {
	log.SetFlags(0)
	commands := map[string]func([]string) error{"ports": ports, "wait": wait, "initiate": initiate, "shard": shard}
	if len(os.Args) < 3 || commands[os.Args[1]] == nil {
		log.Fatal("usage: serverctl ports N | wait ADDRESS... | initiate ADDRESS | shard ROUTER SET/ADDRESS")
	}
	if err := commands[os.Args[1]](os.Args[2:]); err != nil {
		log.Fatalf("serverctl %s: %v", os.Args[1], err)
	}
}

func ports(args []string) error {
	n, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	var free []any
	for range n {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer l.Close() // held until all are chosen, so that they differ
		free = append(free, l.Addr().(*net.TCPAddr).Port)
	}
	fmt.Println(free...)
	return nil
}

func wait(addresses []string) error {
	for _, address := range addresses {
		err := retry(func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func initiate(args []string) error {
	ctx := context.Background()
	client, err := mongo.Connect(options.Client().SetHosts(args[:1]).SetDirect(true))
	if err != nil {
		return err
	}
	admin := client.Database("admin")
	if err := admin.RunCommand(ctx, bson.M{"replSetInitiate": bson.M{}}).Err(); err != nil {
		return err
	}
	return retry(func() error {
		var hello struct {
			Primary bool `bson:"isWritablePrimary"`
		}
		if err := admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello); err != nil || hello.Primary {
			return err
		}
		return errors.New("the server is not primary")
	})
}

func shard(args []string) error {
	client, err := mongo.Connect(options.Client().SetHosts(args[:1]))
	if err != nil {
		return err
	}
	for _, command := range []bson.M{{"transitionFromDedicatedConfigServer": 1}, {"addShard": args[1]}} {
		if err := client.Database("admin").RunCommand(context.Background(), command).Err(); err != nil {
			return err
		}
	}
	return nil
}

func retry(try func() error) error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
