// The part of an adapter that knows no framework: control messages, trace, gates and step interpreter.
// Implement Framework for yours, and pass its constructor to Serve. The manual's page is adapter-kits.md.

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Spec is an app, as the suite sends it.
type Spec struct {
	Items []Item
	Pool  *struct {
		URL              string
		ApplicationName  string `json:"application_name"`
		Size             int
		AcquireTimeoutMs int `json:"acquire_timeout_ms"`
	}
	Shutdown *struct {
		GraceMs int `json:"grace_ms"`
		DrainMs int `json:"drain_ms"`
		Parts   []Item
	}
}

// Item is a block, or a step: a route, a hook, or the step of an action.
type Item struct {
	Kind, ID, Path string
	Methods        []string
	Items          []Item
	Actions        []Action
}

// Action has the fields of the profiles core, pool, sse and shutdown.
type Action struct {
	Do, Body, Message, Gate, Name, Text, Data string
	Status, Pad, Times                        int
	Commit                                    bool
	Step                                      Item
	EventID                                   string `json:"event_id"`
	PauseMs                                   int    `json:"pause_ms"`
	MaxEvents                                 int    `json:"max_events"`
	MaxMs                                     int    `json:"max_ms"`
}

type Fields = map[string]any

// Framework is the adapter's own part. A C is whatever the framework hands to a hook or route.
type Framework[C any] interface {
	// Start builds the app of Spec.Items, serves it on 127.0.0.1, and returns the port.
	Start() (int, error)
	// Close frees what Start took, once the app has been replaced. It may block.
	Close()
	// IDOf is the request's X-Request header.
	IDOf(C) string
	// Surroundings are "context", "state" and perhaps "thread", as the framework has them now.
	Surroundings(C) Fields
	// Perform does the framework's own actions, and passes the rest to App.PerformCommon. An exception is an
	// error or a panic, whichever the framework's users write.
	Perform(Action, C) error
}

// Stopper is for the profile shutdown. Stop calls the framework's, and returns the parts that it names as failed.
type Stopper interface{ Stop() []string }

// App is one app of the suite, and the interpreter of its steps.
type App[C any] struct {
	Spec      Spec
	Trace     Trace
	framework Framework[C]
	bodies    sync.Map
}

// Run runs a step.
func (a *App[C]) Run(step Item, context C) error {
	request, done := a.framework.IDOf(context), 0
	a.Trace.Record(request, "enter", a.framework.Surroundings(context), Fields{"name": step.ID})
	defer func() {
		a.Trace.Record(request, "leave", a.framework.Surroundings(context),
			Fields{"name": step.ID, "done": done, "threw": done < len(step.Actions)})
	}()
	for _, action := range step.Actions {
		action.Body += strings.Repeat(".", action.Pad)
		if err := a.framework.Perform(action, context); err != nil {
			return err
		}
		done++
	}
	return nil
}

// PerformCommon does wait, try, build, and a throw without a status.
func (a *App[C]) PerformCommon(action Action, context C) error {
	switch {
	case action.Do == "wait":
		a.Trace.wait(a.framework.IDOf(context), action.Gate)
	case action.Do == "try":
		_ = a.Run(action.Step, context)
	case action.Do == "build":
		a.bodies.Store(a.framework.IDOf(context), action.Body)
	case action.Do == "throw" && action.Status == 0:
		return errors.New(action.Message)
	case action.Do == "throw":
		giveUp(`perform a "throw" with a status, or list "throw.status" in Absent`)
	default:
		giveUp(fmt.Sprintf("perform %q, or list it in Absent", action.Do))
	}
	return nil
}

// End is called when the framework has wholly finished with the request.
func (a *App[C]) End(request string) { a.Trace.Record(request, "end") }

// Listen serves the framework's handler on a free port, and records End around it.
func (a *App[C]) Listen(handler http.Handler) (server *http.Server, port int, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, 0, err
	}
	server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer a.End(r.Header.Get("X-Request"))
		handler.ServeHTTP(w, r)
	})}
	go server.Serve(listener)
	return server, listener.Addr().(*net.TCPAddr).Port, nil
}

// Built takes what build has set, for a framework whose responses have no body until they are sent.
func (a *App[C]) Built(context C) string {
	stored, _ := a.bodies.LoadAndDelete(a.framework.IDOf(context))
	body, _ := stored.(string)
	return body
}

func (a *App[C]) Report(action Action, context C, value any) {
	a.Trace.Record(a.framework.IDOf(context), "value", Fields{"name": action.Name, "value": value})
}

// Trace has the events and gates of one app. Any goroutine may call any method.
type Trace struct {
	mutex   sync.Mutex
	events  []Fields
	open    map[[2]string]bool
	retired bool
	changed chan struct{} // Closed by the next change, if anybody waits for one.
}

func (t *Trace) Record(request, event string, more ...Fields) {
	whole := Fields{"request": request, "event": event}
	for _, fields := range more {
		for key, value := range fields {
			whole[key] = value
		}
	}
	t.change(func() { t.events = append(t.events, whole) })
}

func (t *Trace) read(from int, limit time.Duration) (events []Fields) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	t.await(timer.C, func() bool {
		if len(t.events) > from {
			events = t.events[from:]
		}
		return events != nil
	})
	return events
}

func (t *Trace) wait(request, gate string) {
	t.Record(request, "waiting", Fields{"name": gate})
	t.await(nil, func() bool { return t.retired || t.open[[2]string{request, gate}] })
}

func (t *Trace) change(change func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change()
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func (t *Trace) await(timeout <-chan time.Time, holds func() bool) {
	for {
		t.mutex.Lock()
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		changed, held := t.changed, holds()
		t.mutex.Unlock()
		if held {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			return
		}
	}
}

// Hello is what the adapter announces. A Port of 0 takes any that is free.
type Hello struct {
	Protocol int      `json:"protocol"`
	Port     int      `json:"port"`
	Name     string   `json:"name"`
	Profiles []string `json:"profiles"`
	Absent   []string `json:"absent"`
}

type message struct {
	Spec
	From          int
	WaitMs        int `json:"wait_ms"`
	Request, Gate string
}

type control[C any] struct {
	hello        Hello
	newFramework func(*App[C]) Framework[C]
	app          atomic.Pointer[App[C]]
}

// Serve announces the adapter, and answers the suite until the process ends.
func Serve[C any](hello Hello, newFramework func(*App[C]) Framework[C]) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", hello.Port))
	must(err)
	hello.Protocol, hello.Port = 1, listener.Addr().(*net.TCPAddr).Port
	must(json.NewEncoder(os.Stdout).Encode(hello))
	must(http.Serve(listener, &control[C]{hello: hello, newFramework: newFramework}))
}

func (c *control[C]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer func() {
		if fault := recover(); fault != nil {
			debug.PrintStack()
			giveUp(fmt.Sprint(fault))
		}
	}()
	var received message
	must(json.NewDecoder(r.Body).Decode(&received))
	_ = json.NewEncoder(w).Encode(c.answer(strings.TrimPrefix(r.URL.Path, "/_suite/"), received))
}

func (c *control[C]) answer(verb string, received message) any {
	app := c.app.Load()
	switch verb {
	case "hello":
		return c.hello
	case "app":
		return Fields{"port": c.replace(app, received.Spec)}
	case "events":
		return Fields{"events": app.Trace.read(received.From, time.Duration(received.WaitMs)*time.Millisecond)}
	case "open":
		app.Trace.change(func() { app.Trace.open[[2]string{received.Request, received.Gate}] = true })
	case "stop":
		go func() {
			failed := append([]string{}, app.framework.(Stopper).Stop()...)
			app.Trace.Record("", "stopped", Fields{"failed": failed})
		}()
	}
	return Fields{}
}

func (c *control[C]) replace(last *App[C], spec Spec) int {
	if last != nil {
		last.Trace.change(func() { last.Trace.retired = true })
		go last.framework.Close()
	}
	app := &App[C]{Spec: spec, Trace: Trace{open: map[[2]string]bool{}}}
	app.framework = c.newFramework(app)
	port, err := app.framework.Start()
	must(err)
	c.app.Store(app)
	return port
}

func must(err error) {
	if err != nil {
		giveUp(err.Error())
	}
}

// giveUp ends the process: the framework would catch an exception, and be blamed for what follows.
func giveUp(problem string) {
	fmt.Fprintln(os.Stderr, "The adapter has a fault:", problem)
	os.Exit(1)
}
