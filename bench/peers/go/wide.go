package main

// bench_service's bodies, exceptions and fan-out.

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gorilla/websocket"
	"github.com/jackc/pgx/v4/pgxpool"
)

const largestBody = 10 << 20

func defineWide(mux *http.ServeMux, pool *pgxpool.Pool) {
	defineBodies(mux)
	definePanics(mux)
	defineDatabase(mux, pool)
	defineNotifications(mux, pool)
	defineFanOut(mux)
}

func defineBodies(mux *http.ServeMux) {
	// The whole body is read into memory, as the reference does.
	mux.HandleFunc("POST /upload", func(w http.ResponseWriter, r *http.Request) {
		size, err := io.ReadFull(r.Body, make([]byte, min(max(r.ContentLength, 0), largestBody)))
		sendUnless(err, w, strconv.Itoa(size))
	})
	filler := bytes.Repeat([]byte("x"), largestBody)
	mux.HandleFunc("GET /download", func(w http.ResponseWriter, r *http.Request) {
		body := filler[:min(number(r, "bytes"), largestBody)]
		w.Header()["Content-Type"] = plainText
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.Write(body)
	})
}

func panicFrom(depth int, frames *atomic.Int64) {
	frames.Add(1)
	defer frames.Add(-1)
	if depth <= 1 {
		panic(errors.New("conflict"))
	}
	panicFrom(depth-1, frames)
}

func definePanics(mux *http.ServeMux) {
	mux.HandleFunc("GET /throw", func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if recover() != nil {
				send(w, "caught")
			}
		}()
		panicFrom(number(r, "depth"), new(atomic.Int64))
	})
}

// The publisher writes to each subscriber in turn.
type hub struct {
	sync.Mutex
	subscribers map[*http.Request]func(string)
}

func (h *hub) subscribe(r *http.Request, send func(string)) (leave func()) {
	h.Lock()
	defer h.Unlock()
	send("hello")
	h.subscribers[r] = send
	return func() {
		h.Lock()
		defer h.Unlock()
		delete(h.subscribers, r)
	}
}

func (h *hub) publish(message string) {
	h.Lock()
	defer h.Unlock()
	for _, send := range h.subscribers {
		send(message)
	}
}

func (h *hub) serveEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	defer h.subscribe(r, func(message string) { writeEvent(w, message) })()
	<-r.Context().Done()
}

func defineFanOut(mux *http.ServeMux) {
	h := hub{subscribers: map[*http.Request]func(string){}}
	mux.HandleFunc("POST /publish", func(w http.ResponseWriter, r *http.Request) {
		message, err := io.ReadAll(r.Body)
		h.publish(string(message))
		sendUnless(err, w, "published")
	})
	mux.HandleFunc("GET /sse", h.serveEvents)
	var upgrader websocket.Upgrader
	mux.HandleFunc("GET /websocket", func(w http.ResponseWriter, r *http.Request) {
		socket, err := upgrader.Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer socket.Close()
		defer h.subscribe(r, func(message string) { socket.WriteMessage(websocket.TextMessage, []byte(message)) })()
		for err == nil {
			_, _, err = socket.ReadMessage()
		}
	})
}
