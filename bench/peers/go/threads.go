package main

// The work of bench/threads, on goroutines.

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

const batch = 1000

func startAndFinish() {
	var finished sync.WaitGroup
	task := func() { finished.Done() }
	finished.Add(batch)
	for i := 0; i < batch; i++ {
		go task()
	}
	finished.Wait()
}

func nanosecondsEach(duration time.Duration, runBatch func()) float64 {
	began, done := time.Now(), 0
	for ; time.Since(began) < duration; done += batch {
		runBatch()
	}
	return float64(time.Since(began)) / float64(done)
}

func timeThreads(arguments []string) {
	duration := must(time.ParseDuration(arguments[0] + "s"))
	ping, pong := make(chan struct{}), make(chan struct{})
	go func() {
		for range ping {
			pong <- struct{}{}
		}
	}()
	handOff := func() {
		for i := 0; i < batch; i += 2 {
			ping <- struct{}{}
			<-pong
		}
	}
	nanosecondsEach(duration/4, startAndFinish) // Warm-up.
	fmt.Printf(`{"start_and_finish": %f, "hand_off": %f}`+"\n",
		nanosecondsEach(duration, startAndFinish), nanosecondsEach(duration, handOff))
}

func park(arguments []string) {
	count := must(strconv.Atoi(arguments[0]))
	input := bufio.NewScanner(os.Stdin)
	pauseAt := func(stage string) {
		fmt.Println(stage)
		input.Scan()
	}
	var arrived sync.WaitGroup
	released := make(chan struct{})

	pauseAt("idle")
	arrived.Add(count)
	for i := 0; i < count; i++ {
		go func() {
			arrived.Done()
			<-released
			arrived.Done()
		}()
	}
	arrived.Wait()
	pauseAt("parked")
	arrived.Add(count)
	close(released)
	arrived.Wait()
	pauseAt("ended")
}
