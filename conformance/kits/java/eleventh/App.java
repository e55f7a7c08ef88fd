package eleventh;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One app of the suite, and the interpreter of its steps. Subclass it for your framework, and pass its constructor
 * to {@link Control#serve}. The manual's page is adapter-kits.md.
 *
 * @param <C> a context: whatever the framework hands to a hook or route
 */
public abstract class App<C> {
  /** What a step finds out by itself. Any of them may be null. */
  public record Surroundings(String context, Object state, Object thread) {}

  protected final Json spec;
  protected final Trace trace = new Trace();
  private final Map<String, String> bodies = new ConcurrentHashMap<>();

  protected App(Json spec) {
    this.spec = spec;
  }

  /** Builds the app of the spec's items, serves it on 127.0.0.1, and returns the port. */
  protected abstract int start() throws Exception;

  /** Frees what start() took, once the app has been replaced. It may block. */
  protected void close() throws Exception {}

  /** For `shutdown`: calls the framework's, and returns the parts that it names as failed. */
  protected List<String> stop() throws Exception {
    throw Control.giveUp("write stop(), or do not declare `shutdown`");
  }

  /** The request's X-Request header. */
  protected abstract String idOf(C context);

  protected abstract Surroundings surroundings(C context);

  /** The framework's kind of exception that carries a status. */
  protected Exception httpError(int status, String message) {
    throw Control.giveUp("write httpError(), or list \"throw.status\" in `absent`");
  }

  /**
   * Performs an action. Override it for the framework's own, and pass the rest on to this. Anything but null ends
   * the step, and run() returns it: that is for frameworks in which a step answers by returning a response.
   */
  protected Object perform(Json action, C context) throws Exception {
    switch (action.text("do")) {
      case "wait" -> trace.await(requestOf(context), action.text("gate"));
      case "build" -> bodies.put(requestOf(context), action.text("body"));
      case "throw" -> throw action.has("status") ? httpError(action.number("status"), action.text("message"))
                                                 : new RuntimeException(action.text("message"));
      case "try" -> {
        try {
          run(action.object("step"), context);
        } catch (Exception swallowed) {
          // That is the action's whole job.
        }
      }
      default -> throw Control.giveUp("perform \"" + action.text("do") + "\", or list it in `absent`");
    }
    return null;
  }

  /** Runs a step. One that no request started has the context null. Checked exceptions leave it as they are. */
  public final Object run(Json step, C context) {
    String request = requestOf(context);
    int done = 0;
    boolean threw = false;
    record(request, "enter", step, context, Map.of());
    try {
      for (Json action : step.objects("actions")) {
        Object answer = perform(padded(action), context);
        done++;
        if (answer != null) return answer;
      }
      return null;
    } catch (Throwable error) {
      threw = true;
      throw App.<RuntimeException>unchecked(error);
    } finally {
      record(request, "leave", step, context, Map.of("done", done, "threw", threw));
    }
  }

  /** Call it when the framework has wholly finished with the request. */
  public final void end(String request) {
    trace.record(request, "end", Map.of());
  }

  /** Takes what `build` has set, for a framework whose responses have no body until they are sent. */
  public final String built(C context) {
    return Objects.requireNonNullElse(bodies.remove(requestOf(context)), "");
  }

  public final void report(Json action, C context, Object value) {
    var fields = new HashMap<>(Collections.singletonMap("value", value));
    fields.put("name", action.text("name"));
    trace.record(requestOf(context), "value", fields);
  }

  private void record(String request, String event, Json step, C context, Map<String, ?> more) {
    var fields = new HashMap<String, Object>(more);
    fields.put("name", step.text("id"));
    if (context != null) {
      Surroundings found = Control.adapterCode(() -> surroundings(context));
      fields.put("context", found.context());
      fields.put("state", found.state());
      fields.put("thread", found.thread());
    }
    trace.record(request, event, fields);
  }

  private String requestOf(C context) {
    return context == null ? "" : Control.adapterCode(() -> idOf(context));
  }

  private static Json padded(Json action) {
    if (!action.has("pad")) return action;
    var fields = new HashMap<>(action.fields());
    fields.put("body", action.text("body") + ".".repeat(action.number("pad")));
    return new Json(fields);
  }

  @SuppressWarnings("unchecked")
  private static <E extends Throwable> E unchecked(Throwable error) throws E {
    throw (E) error;
  }
}
