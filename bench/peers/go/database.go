package main

// bench_service's database routes. They use the tables that it creates.

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v4"
	"github.com/jackc/pgx/v4/pgxpool"
)

func sumRows(pool *pgxpool.Pool, count int) (sum int64, err error) {
	const sql = "select id, 'item ' || id from (select generate_series(1, $1::integer) id) ids"
	rows, err := pool.Query(background, sql, count)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var id int32
	var name string
	for rows.Next() && rows.Scan(&id, &name) == nil {
		sum += int64(id) + int64(len(name))
	}
	return sum, rows.Err()
}

func defineDatabase(mux *http.ServeMux, pool *pgxpool.Pool) {
	var next atomic.Int64
	mux.HandleFunc("GET /transaction", func(w http.ResponseWriter, r *http.Request) {
		statements := int64(number(r, "statements"))
		end := next.Add(statements)
		sendUnless(pool.BeginFunc(background, func(tx pgx.Tx) (err error) {
			for id := end - statements; id < end && err == nil; id++ {
				_, err = tx.Exec(background, "update stock set count = count + 1 where id = $1", id%100000)
			}
			return err
		}), w, "committed")
	})
	mux.HandleFunc("GET /cursor", func(w http.ResponseWriter, r *http.Request) {
		sum, err := sumRows(pool, number(r, "rows"))
		sendUnless(err, w, strconv.FormatInt(sum, 10))
	})
	mux.HandleFunc("GET /queries", func(w http.ResponseWriter, r *http.Request) {
		var total, cents int
		var err error
		for id := number(r, "count"); id > 0 && err == nil; id-- {
			err = pool.QueryRow(background, "select cents from books where id = $1", id).Scan(&cents)
			total += cents
		}
		sendUnless(err, w, strconv.Itoa(total))
	})
	mux.HandleFunc("GET /rows", func(w http.ResponseWriter, r *http.Request) {
		books, err := readBooks(pool, number(r, "count"))
		if err != nil {
			sendUnless(err, w, "")
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(books)
	})
	mux.HandleFunc("POST /bytea", func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, min(max(r.ContentLength, 0), largestBody))
		_, err := io.ReadFull(r.Body, body)
		var echo []byte
		if err == nil {
			err = pool.QueryRow(background, "select $1::bytea", body).Scan(&echo)
		}
		sendUnless(err, w, strconv.Itoa(len(echo)))
	})
}

type book struct {
	ID      int32     `json:"id"`
	Title   string    `json:"title"`
	Cents   int32     `json:"cents"`
	InPrint bool      `json:"in_print"`
	ISBN    string    `json:"isbn"`
	Added   time.Time `json:"added"`
}

func readBooks(pool *pgxpool.Pool, count int) ([]book, error) {
	rows, err := pool.Query(background, "select * from books where id < $1 order by id", count)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	books := make([]book, 0, count)
	var b book
	for rows.Next() && rows.Scan(&b.ID, &b.Title, &b.Cents, &b.InPrint, &b.ISBN, &b.Added) == nil {
		books = append(books, b)
	}
	return books, rows.Err()
}

// One connection outside the pool listens, and writes to each stream in turn.
func defineNotifications(mux *http.ServeMux, pool *pgxpool.Pool) {
	h := hub{subscribers: map[*http.Request]func(string){}}
	listener := must(pgx.ConnectConfig(background, pool.Config().ConnConfig))
	must(listener.Exec(background, "listen news"))
	go func() {
		for {
			h.publish(must(listener.WaitForNotification(background)).Payload)
		}
	}()
	mux.HandleFunc("POST /notify", func(w http.ResponseWriter, r *http.Request) {
		message, err := io.ReadAll(r.Body)
		if err == nil {
			_, err = pool.Exec(background, "select pg_notify($1, $2)", "news", string(message))
		}
		sendUnless(err, w, "published")
	})
	mux.HandleFunc("GET /listen", h.serveEvents)
}
