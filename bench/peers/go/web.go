package main

// bench_service's forms, files, cookies, and calls to other services.

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"
	"time"
)

func defineWeb(mux *http.ServeMux, folder string, ownPort int) {
	mux.HandleFunc("POST /form", func(w http.ResponseWriter, r *http.Request) {
		err := r.ParseForm()
		sendUnless(err, w, strconv.Itoa(len(r.PostForm["tag"])))
	})
	mux.HandleFunc("POST /multipart", func(w http.ResponseWriter, r *http.Request) {
		var size int64
		parts := must(r.MultipartReader())
		for {
			part, err := parts.NextPart()
			if err != nil {
				break
			}
			more, _ := io.Copy(io.Discard, part)
			size += more
		}
		send(w, strconv.FormatInt(size, 10))
	})
	mux.Handle("GET /files/", http.StripPrefix("/files/", http.FileServer(http.Dir(folder))))
	mux.HandleFunc("GET /cookies", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Origin")
		if origin := r.Header.Get("Origin"); origin == "https://shop.example" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Allow-Credentials", "true")
		}
		for i := number(r, "count"); i > 0; i-- {
			http.SetCookie(w, &http.Cookie{Name: "c" + strconv.Itoa(i), Value: "0123456789", Path: "/",
				HttpOnly: true, Secure: true, SameSite: http.SameSiteLaxMode})
		}
		send(w, "set")
	})
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	mux.HandleFunc("GET /relay", func(w http.ResponseWriter, r *http.Request) {
		response, err := client.Get(fmt.Sprintf("http://127.0.0.1:%d/download?bytes=%d", ownPort, number(r, "bytes")))
		var body []byte
		if err == nil {
			defer response.Body.Close()
			body, err = io.ReadAll(response.Body)
		}
		sendUnless(err, w, string(body))
	})
}

func withAccessLog(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		next.ServeHTTP(w, r)
		log.Print(r.RemoteAddr, " ", r.Method, " ", r.URL.Path, " ", time.Since(began))
	})
}
