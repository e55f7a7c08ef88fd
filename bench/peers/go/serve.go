package main

// The routes of `eleventh-reference serve`.

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v4"
	"github.com/jackc/pgx/v4/pgxpool"
)

const schema = `
	select pg_advisory_xact_lock(hashtext('eleventh_reference'));
	create schema if not exists eleventh_reference;
	create table if not exists eleventh_reference.items (id integer primary key, name text not null);
	insert into eleventh_reference.items select id, 'item ' || id from generate_series(1, 10000) id
		on conflict do nothing`

var (
	plainText = []string{"text/plain; charset=utf-8"}
	lookups   atomic.Int64
	// Short queries take no request context: pgx would start a goroutine for each, to watch it.
	background = context.Background()
)

// A pool or a transaction.
type querier interface {
	QueryRow(context.Context, string, ...any) pgx.Row
}

func nextItem(db querier) (name string, err error) {
	id := lookups.Add(7919)%10000 + 1
	err = db.QueryRow(background, "select name from eleventh_reference.items where id = $1", id).Scan(&name)
	return name, err
}

func send(w http.ResponseWriter, body string) {
	w.Header()["Content-Type"] = plainText
	io.WriteString(w, body)
}

func sendUnless(err error, w http.ResponseWriter, body string) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, body)
}

func number(r *http.Request, name string) int {
	value, _ := strconv.Atoi(r.URL.Query().Get(name))
	return value
}

func sleep(r *http.Request) { time.Sleep(time.Duration(number(r, "ms")) * time.Millisecond) }

func writeEvent(w http.ResponseWriter, data string) {
	fmt.Fprintf(w, "data: %s\n\n", data)
	w.(http.Flusher).Flush()
}

// False once the client has left.
func wait(r *http.Request, duration time.Duration) bool {
	select {
	case <-r.Context().Done():
		return false
	case <-time.After(duration):
		return true
	}
}

func streamItems(w http.ResponseWriter, r *http.Request, db querier) error {
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		name, err := nextItem(db)
		if err != nil {
			return err
		}
		writeEvent(w, name)
		if !wait(r, time.Second) {
			return nil
		}
	}
}

func defineServe(mux *http.ServeMux, pool *pgxpool.Pool) {
	must(pool.Exec(background, schema))
	mux.HandleFunc("GET /plaintext", func(w http.ResponseWriter, _ *http.Request) { send(w, "Hello, World!") })
	mux.HandleFunc("GET /db", func(w http.ResponseWriter, _ *http.Request) {
		name, err := nextItem(pool)
		sendUnless(err, w, name)
	})
	mux.HandleFunc("GET /sleep", func(w http.ResponseWriter, r *http.Request) {
		sleep(r)
		send(w, "slept")
	})
	mux.HandleFunc("GET /work", func(w http.ResponseWriter, r *http.Request) {
		sendUnless(pool.BeginFunc(background, func(pgx.Tx) error { sleep(r); return nil }), w, "worked")
	})
	// The trap: the transaction keeps its connection for as long as the stream lasts.
	mux.HandleFunc("GET /events", func(w http.ResponseWriter, r *http.Request) {
		if tx, err := pool.Begin(r.Context()); err != nil {
			sendUnless(err, w, "")
		} else {
			defer tx.Rollback(background)
			streamItems(w, r, tx)
		}
	})
	// The fix: each event borrows a connection and gives it back.
	mux.HandleFunc("GET /events-safe", func(w http.ResponseWriter, r *http.Request) { streamItems(w, r, pool) })
	mux.HandleFunc("GET /idle", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		writeEvent(w, "hello")
		for wait(r, 15*time.Second) {
			io.WriteString(w, ":\n\n")
			w.(http.Flusher).Flush()
		}
	})
}
