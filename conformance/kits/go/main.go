package main

func main() {
	// For example, Absent: []string{"on_complete", "on_close", "throw.status"}.
	hello := Hello{Name: "toy", Profiles: []string{"core"}, Absent: []string{}}
	Serve(hello, func(app *App[*ToyExchange]) Framework[*ToyExchange] { return &Starter{App: app} })
}
