package eleventh;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** Answers the suite's control messages, on a server of its own. */
public final class Control {
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Function<Json, App<?>> makeApp;
  private final Map<String, ?> hello;
  private volatile App<?> app;

  private Control(Function<Json, App<?>> makeApp, Map<String, ?> hello) {
    this.makeApp = makeApp;
    this.hello = hello;
  }

  /** Announces the adapter, and returns; its threads answer the suite until the process ends. */
  public static void serve(Function<Json, App<?>> makeApp, String name, List<String> profiles, List<String> absent)
      throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.getInteger("eleventh.port", 0)), 0);
    var control = new Control(makeApp, Map.of("protocol", 1, "port", server.getAddress().getPort(), "name", name,
                                              "profiles", profiles, "absent", absent));
    server.createContext("/_suite/", control::handle);
    server.setExecutor(control.threads);
    server.start();
    System.out.println(Json.write(control.hello));
  }

  private void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      String verb = exchange.getRequestURI().getPath().replace("/_suite/", "");
      Json message = Json.parse(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
      byte[] reply = Json.write(adapterCode(() -> answer(verb, message))).getBytes(UTF_8);
      exchange.sendResponseHeaders(200, reply.length);
      exchange.getResponseBody().write(reply);
    }
  }

  private Map<String, ?> answer(String verb, Json message) throws Exception {
    App<?> current = app;
    switch (verb) {
      case "hello":
        return hello;
      case "app":
        if (current != null) retire(current);
        app = makeApp.apply(message);
        return Map.of("port", app.start());
      case "events":
        return Map.of("events", current.trace.read(message.number("from"), message.number("wait_ms")));
      case "open":
        current.trace.open(message.text("request"), message.text("gate"));
        return Map.of();
      case "stop":
        threads.execute(() -> current.trace.record("", "stopped", Map.of("failed", adapterCode(current::stop))));
        return Map.of();
      default:
        throw giveUp("the kit does not know the message " + verb);
    }
  }

  private void retire(App<?> replaced) {
    replaced.trace.retire();
    threads.submit(() -> {
      replaced.close();
      return null;
    });
  }

  /** Calls code of the adapter's that has no reason to throw. */
  static <T> T adapterCode(Callable<T> code) {
    try {
      return code.call();
    } catch (Exception | LinkageError error) {
      error.printStackTrace();
      Throwable cause = error;
      while (cause.getCause() != null) cause = cause.getCause();
      throw giveUp(cause.toString());
    }
  }

  /** Ends the process: the framework would catch an exception, and be blamed for what follows. */
  static Error giveUp(String problem) {
    System.err.println("The adapter has a fault: " + problem);
    Runtime.getRuntime().halt(1);
    return new AssertionError(problem);
  }
}
