import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;

/** The work of bench/threads, on the JDK's virtual threads: Threads threads SECONDS | park COUNT. */
public final class Threads {
  private static final int BATCH = 1000;
  private static final ThreadFactory VIRTUAL = Thread.ofVirtual().factory();
  private static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));

  public static void main(String[] arguments) throws Exception {
    if (arguments[0].equals("park")) {
      park(Integer.parseInt(arguments[1]));
    } else {
      Thread.startVirtualThread(() -> time(Double.parseDouble(arguments[1]))).join();
    }
  }

  private static void startAndFinish() {
    CountDownLatch finished = new CountDownLatch(BATCH);
    Runnable task = finished::countDown;
    for (int i = 0; i < BATCH; i++) {
      VIRTUAL.newThread(task).start();
    }
    await(finished);
  }

  private static void time(double seconds) {
    Semaphore ping = new Semaphore(0);
    Semaphore pong = new Semaphore(0);
    Thread.startVirtualThread(() -> {
      while (true) {
        ping.acquireUninterruptibly();
        pong.release();
      }
    });
    Runnable handOff = () -> {
      for (int i = 0; i < BATCH; i += 2) {
        ping.release();
        pong.acquireUninterruptibly();
      }
    };
    System.out.printf(Locale.ROOT, "{\"start_and_finish\": %f, \"hand_off\": %f}%n",
        warmedUp(seconds, Threads::startAndFinish), warmedUp(seconds, handOff));
  }

  private static double warmedUp(double seconds, Runnable batch) {
    nanosecondsEach(3 * seconds, batch);
    return nanosecondsEach(seconds, batch);
  }

  private static double nanosecondsEach(double seconds, Runnable batch) {
    long began = System.nanoTime();
    long done = 0;
    for (; System.nanoTime() - began < seconds * 1e9; done += BATCH) {
      batch.run();
    }
    return (double) (System.nanoTime() - began) / done;
  }

  private static void park(int count) throws IOException {
    CountDownLatch arrived = new CountDownLatch(count);
    CountDownLatch released = new CountDownLatch(1);
    CountDownLatch ended = new CountDownLatch(count);
    pauseAt("idle");
    for (int i = 0; i < count; i++) {
      Thread.startVirtualThread(() -> {
        arrived.countDown();
        await(released);
        ended.countDown();
      });
    }
    await(arrived);
    pauseAt("parked");
    released.countDown();
    await(ended);
    pauseAt("ended");
  }

  private static void pauseAt(String stage) throws IOException {
    System.out.println(stage);
    INPUT.readLine();
  }

  private static void await(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }
}
