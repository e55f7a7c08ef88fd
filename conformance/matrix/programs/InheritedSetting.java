import com.zaxxer.hikari.HikariDataSource;

void main() throws Exception {
  try (var pool = new HikariDataSource()) {
    pool.setJdbcUrl(System.getenv("JDBC_URL"));
    pool.setMaximumPoolSize(1);
    try (var first = pool.getConnection()) {
      first.createStatement().execute("SET app.tenant = 'acme'");
    }
    try (var second = pool.getConnection()) {
      var rows = second.createStatement().executeQuery("SHOW app.tenant");
      rows.next();
      IO.println("the next borrower's tenant: " + rows.getString(1));
    }
  }
}
