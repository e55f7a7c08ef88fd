// A toy framework that keeps the rules of core. It stands in for yours, so that the starter runs.

package main

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

type ToyHook func(*ToyExchange) error

type ToyError struct {
	Status  int
	Message string
}

func (e ToyError) Error() string { return e.Message }

type ToyExchange struct {
	Request    *http.Request
	State      map[string]any
	CloseTasks []ToyHook
	Body       string
	writer     http.ResponseWriter
	sent       bool
}

func (e *ToyExchange) Send(status int, body string) {
	if e.sent {
		return
	}
	e.sent = true
	e.writer.Header().Set("Content-Length", strconv.Itoa(len(body)))
	e.writer.WriteHeader(status)
	_, _ = io.WriteString(e.writer, body)
	e.writer.(http.Flusher).Flush()
}

type toyRoute struct {
	block  *ToyBlock
	method string
	work   ToyHook
}

type ToyBlock struct {
	parent *ToyBlock
	prefix string
	routes map[string][]toyRoute
	hooks  map[string][]ToyHook
}

func NewToy() *ToyBlock {
	return &ToyBlock{routes: map[string][]toyRoute{}, hooks: map[string][]ToyHook{}}
}

func (b *ToyBlock) Block(path string) *ToyBlock {
	return &ToyBlock{b, b.prefix + path, b.routes, map[string][]ToyHook{}}
}

func (b *ToyBlock) Route(path string, methods []string, work ToyHook) {
	for _, method := range methods {
		b.routes[b.prefix+path] = append(b.routes[b.prefix+path], toyRoute{b, method, work})
	}
}

func (b *ToyBlock) Hook(kind string, hook ToyHook) { b.hooks[kind] = append(b.hooks[kind], hook) }

func (b *ToyBlock) inward(kind string) []ToyHook {
	if b == nil {
		return nil
	}
	return append(b.parent.inward(kind), b.hooks[kind]...)
}

func (b *ToyBlock) outward(kind string) (hooks []ToyHook) {
	for ; b != nil; b = b.parent {
		hooks = append(hooks, b.hooks[kind]...)
	}
	return hooks
}

// match returns the block whose hooks cover the request, and the stages that follow on_request.
func (b *ToyBlock) match(w http.ResponseWriter, r *http.Request) (*ToyBlock, []ToyHook) {
	miss, allowed := ToyError{Status: 404}, []string{}
	for _, route := range b.routes[r.URL.Path] {
		if route.method == r.Method {
			return route.block, append(route.block.inward("before"), route.work)
		}
		miss.Status, allowed = 405, append(allowed, route.method)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return b, []ToyHook{func(*ToyExchange) error { return miss }}
}

func (b *ToyBlock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	exchange := &ToyExchange{Request: r, State: map[string]any{}, writer: w}
	block, stages := b.match(w, r)
	var err error
	for _, stage := range append(b.inward("on_request"), stages...) {
		if err == nil && !exchange.sent {
			err = stage(exchange)
		}
	}
	if err != nil {
		exchange.Body = ""
		for _, hook := range block.outward("error") {
			if !exchange.sent {
				_ = hook(exchange)
			}
		}
		known := ToyError{Status: 500}
		errors.As(err, &known)
		exchange.Send(known.Status, exchange.Body)
	}
	exchange.Send(200, exchange.Body)
	for _, hook := range append(block.outward("after"), b.hooks["on_complete"]...) {
		_ = hook(exchange)
	}
	for nth := len(exchange.CloseTasks) - 1; nth >= 0; nth-- {
		_ = exchange.CloseTasks[nth](exchange)
	}
}
