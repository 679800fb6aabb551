//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/examples/internal/lab"
)

// Debian's script of this name on PATH would switch to the system's broker.
const rabbitMQ = "/usr/lib/rabbitmq/bin/rabbitmq-server"

// A service is a server on a port that says nothing of its protocol, and the
// sessions that its clients hold with it, one after another.
type service struct {
	class    string
	port     uint16
	server   string
	sessions []string
}

var services = []service{
	{"mqtt", 40001, "mosquitto -c mosquitto.conf", []string{
		`mosquitto_pub -h 192.0.2.2 -p 40001 -i boiler-7 -t plant/boiler/temperature -r -q 1 -m {"celsius":71.5}`,
		`mosquitto_sub -h 192.0.2.2 -p 40001 -i dashboard -t plant/# -C 1`,
		`mosquitto_pub -h 192.0.2.2 -p 40001 -t plant/door -q 2 -m open --repeat 8 --repeat-delay 0.1`,
	}},
	{"amqp", 40002, "env RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_MNESIA_BASE={dir}/db RABBITMQ_LOG_BASE={dir}/log " +
		"RABBITMQ_ENABLED_PLUGINS_FILE={dir}/plugins RABBITMQ_CONFIG_FILE={dir}/rabbitmq.conf " + rabbitMQ, []string{
		`amqp-declare-queue --url amqp://192.0.2.2:40002 -q orders`,
		`amqp-publish --url amqp://192.0.2.2:40002 -r orders -b {"item":"valve","count":4}`,
		`amqp-get --url amqp://192.0.2.2:40002 -q orders`,
	}},
	{"coap", 40003, "coap-server-notls -A 192.0.2.2 -p 40003", []string{
		`coap-client-notls -m put -e 21.5 coap://192.0.2.2:40003/example_data`,
		`coap-client-notls coap://192.0.2.2:40003/example_data`,
		`coap-client-notls -s 2 coap://192.0.2.2:40003/time`,
	}},
}

var configs = map[string]string{
	"mosquitto.conf": "listener 40001\nallow_anonymous true\n",
	// The default way to measure memory reads /proc, which does not match a private PID namespace.
	"rabbitmq.conf": "listeners.tcp.default = 40002\nloopback_users = none\nvm_memory_calculation_strategy = erlang\n",
	"plugins":       "[].\n",
}

func (l example) startServers(ctx context.Context) error {
	for name, text := range configs {
		if err := os.WriteFile(filepath.Join(l.Dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	var group errgroup.Group
	for _, s := range services {
		group.Go(func() error { return l.serve(ctx, s) })
	}
	return group.Wait()
}

func (l example) serve(ctx context.Context, s service) error {
	args := strings.Fields(s.server)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "{dir}", l.Dir)
	}
	cmd := l.Command(ctx, args[0], args[1:]...)
	ctx, exited := context.WithCancelCause(ctx)
	go func() {
		_, err := l.Server.Output(cmd)
		exited(err)
	}()
	err := lab.Await(ctx, "the "+s.class+" server", func() bool {
		list := l.Command(ctx, "ss", "-Hlntu", fmt.Sprintf("sport = :%d", s.port))
		sockets, _ := l.Server.Output(list) // a failure lists none
		return len(sockets) > 0
	})
	if err != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	return nil
}

func (l example) runSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lab.Patience)
	defer cancel()
	var group errgroup.Group
	for _, s := range services {
		group.Go(func() error {
			for _, session := range s.sessions {
				args := strings.Fields(session)
				if _, err := l.Client.Output(l.Command(ctx, args[0], args[1:]...)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
