package main

import (
	"fmt"
	"net/http/httptest"

	"github.com/gin-gonic/gin"
)

func main() {
	gin.SetMode(gin.ReleaseMode)
	app := gin.New()
	admin := app.Group("/admin")
	app.Use(func(c *gin.Context) { c.AbortWithStatus(401) })
	app.GET("/users", func(c *gin.Context) { c.String(200, "secret") })
	admin.GET("/users", func(c *gin.Context) { c.String(200, "secret") })

	for _, path := range []string{"/users", "/admin/users"} {
		response := httptest.NewRecorder()
		app.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
		fmt.Printf("%s: %d %q\n", path, response.Code, response.Body)
	}
}
