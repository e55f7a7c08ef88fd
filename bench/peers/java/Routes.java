import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;

/** The routes of `eleventh-reference serve`. A stream ends when a write finds that its client has left. */
final class Routes extends HttpServlet {
  private static final String SCHEMA = """
      select pg_advisory_xact_lock(hashtext('eleventh_reference'));
      create schema if not exists eleventh_reference;
      create table if not exists eleventh_reference.items (id integer primary key, name text not null);
      insert into eleventh_reference.items select id, 'item ' || id from generate_series(1, 10000) id
        on conflict do nothing""";

  private interface Lookup {
    String next() throws SQLException;
  }

  private final DataSource pool;
  private final AtomicLong lookups = new AtomicLong();

  Routes(DataSource pool) throws SQLException {
    this.pool = pool;
    try (var connection = pool.getConnection(); var statement = connection.createStatement()) {
      statement.execute(SCHEMA);
    }
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    try {
      switch (request.getServletPath()) {
        case "/health" -> send(response, "ok");
        case "/plaintext" -> send(response, "Hello, World!");
        case "/db" -> send(response, nextItem());
        case "/sleep" -> {
          sleep(request);
          send(response, "slept");
        }
        case "/work" -> {
          try (Connection transaction = begin()) {
            sleep(request);
            transaction.commit();
          }
          send(response, "worked");
        }
        // The trap: the transaction keeps its connection for as long as the stream lasts.
        case "/events" -> {
          try (Connection transaction = begin()) {
            streamItems(response, () -> nextItem(transaction));
          }
        }
        // The fix: each event borrows a connection and gives it back.
        case "/events-safe" -> streamItems(response, this::nextItem);
        case "/idle" -> idle(response);
        default -> response.sendError(HttpServletResponse.SC_NOT_FOUND);
      }
    } catch (SQLException | InterruptedException error) {
      throw new ServletException(error);
    }
  }

  private Connection begin() throws SQLException {
    Connection connection = pool.getConnection();
    connection.setAutoCommit(false);
    return connection;
  }

  private String nextItem() throws SQLException {
    try (Connection connection = pool.getConnection()) {
      return nextItem(connection);
    }
  }

  private String nextItem(Connection connection) throws SQLException {
    try (var query = connection.prepareStatement("select name from eleventh_reference.items where id = ?")) {
      query.setInt(1, (int) (lookups.addAndGet(7919) % 10_000) + 1);
      try (var rows = query.executeQuery()) {
        rows.next();
        return rows.getString(1);
      }
    }
  }

  private static void sleep(HttpServletRequest request) throws InterruptedException {
    Thread.sleep(Long.parseLong(request.getParameter("ms")));
  }

  private static void send(HttpServletResponse response, String text) throws IOException {
    byte[] body = text.getBytes(UTF_8);
    response.setContentType("text/plain");
    response.setContentLength(body.length);
    response.getOutputStream().write(body);
  }

  private static void push(HttpServletResponse response, String text) throws IOException {
    response.getOutputStream().write(text.getBytes(UTF_8));
    response.flushBuffer();
  }

  private static void streamItems(HttpServletResponse response, Lookup items)
      throws IOException, SQLException, InterruptedException {
    response.setContentType("text/event-stream");
    while (true) {
      push(response, "data: " + items.next() + "\n\n");
      Thread.sleep(1000);
    }
  }

  private static void idle(HttpServletResponse response) throws IOException, InterruptedException {
    response.setContentType("text/event-stream");
    push(response, "data: hello\n\n");
    while (true) {
      Thread.sleep(15_000);
      push(response, ":\n\n");
    }
  }
}
