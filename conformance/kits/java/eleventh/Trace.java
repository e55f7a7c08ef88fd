package eleventh;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** The events and gates of one app. Any thread may call any method, and a virtual one is never pinned. */
public final class Trace {
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition grown = lock.newCondition();
  private final Condition opened = lock.newCondition();
  private final List<Map<String, Object>> events = new ArrayList<>();
  private final Set<List<String>> openGates = new HashSet<>();
  private boolean retired;

  public void record(String request, String event, Map<String, ?> fields) {
    var whole = new HashMap<String, Object>(fields);
    whole.put("request", request);
    whole.put("event", event);
    change(() -> events.add(whole), grown);
  }

  List<Map<String, Object>> read(int from, int waitMs) throws InterruptedException {
    lock.lock();
    try {
      long left = TimeUnit.MILLISECONDS.toNanos(waitMs);
      while (events.size() <= from && left > 0) left = grown.awaitNanos(left);
      return List.copyOf(events.subList(Math.min(from, events.size()), events.size()));
    } finally {
      lock.unlock();
    }
  }

  void await(String request, String gate) throws InterruptedException {
    record(request, "waiting", Map.of("name", gate));
    lock.lock();
    try {
      while (!retired && !openGates.contains(List.of(request, gate))) opened.await();
    } finally {
      lock.unlock();
    }
  }

  void open(String request, String gate) {
    change(() -> openGates.add(List.of(request, gate)), opened);
  }

  /** Opens every gate for good, so that the requests of a replaced app can end. */
  void retire() {
    change(() -> retired = true, opened);
  }

  private void change(Runnable change, Condition waiters) {
    lock.lock();
    try {
      change.run();
      waiters.signalAll();
    } finally {
      lock.unlock();
    }
  }
}
