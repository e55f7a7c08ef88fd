// An adapter for the toy framework beside it. Replace each use of Toy with your framework's own API.
// Repair nothing and invent nothing: what your framework lacks goes in Absent, in main.go.

package main

import "net/http"

type Starter struct {
	*App[*ToyExchange]
	server *http.Server
}

// Start builds one app and serves it on a free port. If your framework is no http.Handler, serve it yourself, and
// call End around it, never in one of its hooks.
func (s *Starter) Start() (port int, err error) {
	root := NewToy()
	s.register(root, s.Spec.Items)
	s.server, port, err = s.Listen(root)
	return port, err
}

func (s *Starter) Close() { s.server.Close() }

func (s *Starter) register(block *ToyBlock, items []Item) {
	for _, item := range items {
		switch item.Kind {
		case "block":
			s.register(block.Block(item.Path), item.Items)
		case "route":
			block.Route(item.Path, item.Methods, s.hook(item))
		default: // on_request, before, error, after or on_complete
			block.Hook(item.Kind, s.hook(item))
		}
	}
}

func (s *Starter) hook(step Item) ToyHook {
	return func(exchange *ToyExchange) error { return s.Run(step, exchange) }
}

func (s *Starter) IDOf(exchange *ToyExchange) string { return exchange.Request.Header.Get("X-Request") }

func (s *Starter) Surroundings(exchange *ToyExchange) Fields {
	return Fields{"context": s.IDOf(exchange), "state": exchange.State["remembered"]}
}

func (s *Starter) Perform(action Action, exchange *ToyExchange) error {
	switch {
	case action.Do == "send":
		exchange.Send(action.Status, action.Body)
	case action.Do == "build": // If your framework has no such thing, delete this, and answer with s.Built(exchange).
		exchange.Body = action.Body
	case action.Do == "throw" && action.Status != 0:
		return ToyError{action.Status, action.Message}
	case action.Do == "remember":
		exchange.State["remembered"] = s.IDOf(exchange)
	case action.Do == "on_close":
		exchange.CloseTasks = append(exchange.CloseTasks, s.hook(action.Step))
	default:
		return s.PerformCommon(action, exchange)
	}
	return nil
}
