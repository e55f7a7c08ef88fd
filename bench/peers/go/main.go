// The Go peer: net/http and pgx.
//
//	peer serve --port 9001 --database URL [--pool-size 10] [--routes 0] [--gc-percent 400]
//	peer threads SECONDS
//	peer park COUNT

// Outside module mode, Go would otherwise keep the router and timers of Go 1.20.
//
//go:debug default=go1.25

package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/jackc/pgx/v4/pgxpool"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func serve(arguments []string) {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	port := flags.Int("port", 9001, "on 127.0.0.1")
	database := flags.String("database", "", "PostgreSQL URL")
	size := flags.Int("pool-size", 10, "connections")
	routes := flags.Int("routes", 0, "if not 0, serve bench_service's routes, with this many for orders")
	folder := flags.String("folder", "", "of the files that it serves")
	accessLog := flags.Bool("access-log", false, "a line for each request")
	gcPercent := flags.Int("gc-percent", 400, "GOGC; 400 is faster than Go's 100, and more gains nothing")
	flags.Parse(arguments)
	debug.SetGCPercent(*gcPercent)

	config := must(pgxpool.ParseConfig(*database))
	config.MaxConns = int32(*size)
	pool := must(pgxpool.ConnectConfig(context.Background(), config))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { send(w, "ok") })
	if *routes == 0 {
		defineServe(mux, pool)
	} else {
		defineOrders(mux, *routes)
		defineWide(mux, pool)
		defineWeb(mux, *folder, *port)
	}
	var handler http.Handler = mux
	if *accessLog {
		handler = withAccessLog(mux)
	}
	log.Fatal(http.ListenAndServe(fmt.Sprintf("127.0.0.1:%d", *port), handler))
}

func main() {
	commands := map[string]func([]string){"serve": serve, "threads": timeThreads, "park": park}
	if len(os.Args) < 3 || commands[os.Args[1]] == nil {
		log.Fatal("usage: peer serve --database URL | threads SECONDS | park COUNT")
	}
	commands[os.Args[1]](os.Args[2:])
}
