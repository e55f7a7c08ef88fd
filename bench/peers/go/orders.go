package main

// The realistic request: five middlewares, three steps, and JSON in and out.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type order struct {
	Customer string `json:"customer"`
	Items    []struct {
		SKU      string `json:"sku"`
		Quantity int64  `json:"quantity"`
		Cents    int64  `json:"cents"`
	} `json:"items"`
}

type line struct {
	SKU   string `json:"sku"`
	Cents int64  `json:"cents"`
}

type receipt struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Total    int64  `json:"total"`
	Lines    []line `json:"lines"`
}

func placeOrder(w http.ResponseWriter, r *http.Request) {
	var placed order
	if err := json.NewDecoder(r.Body).Decode(&placed); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer := receipt{ID: r.PathValue("id"), Customer: placed.Customer, Lines: make([]line, 0, len(placed.Items))}
	for _, item := range placed.Items {
		answer.Total += item.Quantity * item.Cents
		answer.Lines = append(answer.Lines, line{item.SKU, item.Quantity * item.Cents})
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(answer)
}

func require(status int, allowed func(*http.Request) bool, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if allowed(r) {
			next(w, r)
		} else {
			w.WriteHeader(status)
		}
	}
}

func withHeader(name string, value func(*http.Request) string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(name, value(r))
		next(w, r)
	}
}

func defineOrders(mux *http.ServeMux, routes int) {
	handler := withHeader("Cache-Control", func(*http.Request) string { return "no-store" }, placeOrder)
	handler = require(403, func(r *http.Request) bool { return r.PathValue("tenant") == "acme" }, handler)
	handler = require(401, func(r *http.Request) bool { _, err := r.Cookie("session"); return err == nil }, handler)
	handler = require(406, func(r *http.Request) bool {
		return strings.HasPrefix(r.Header.Get("Accept"), "application/")
	}, handler)
	handler = withHeader("X-Request-Id", func(r *http.Request) string { return r.Header.Get("X-Request-Id") }, handler)
	for i := 0; i < routes; i++ {
		mux.Handle(fmt.Sprintf("POST /api/v1/tenants/{tenant}/shop/orders%d/{id}", i), handler)
	}
}
