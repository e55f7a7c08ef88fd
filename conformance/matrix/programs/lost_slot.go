package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

func main() {
	config, _ := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	config.MaxConns = 1
	pool, _ := pgxpool.NewWithConfig(context.Background(), config)

	request, end := context.WithCancel(context.Background())
	_, err := pool.Begin(request) // An early return, ahead of the deferred Rollback.
	end()
	fmt.Println("first request's error:", err)

	next, end := context.WithTimeout(context.Background(), 3*time.Second)
	defer end()
	fmt.Println("next request's error:", pool.Ping(next))
}
