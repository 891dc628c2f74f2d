package squall;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Properties;

/** One fault in one JVM: a thread that lives while the flag file exists and the deadline has not passed. */
public final class Agent implements Runnable {
  private static final int STATUS_BYTES = 1024;
  private static final long NEVER = Long.MAX_VALUE;

  final Instrumentation instrumentation;
  private final File folder;
  final Properties settings = new Properties();
  private final File flag;
  private final RandomAccessFile status;
  private final long startedAt = System.nanoTime();
  private volatile long limitNanos = NEVER;
  private volatile String problem = "";
  private String written = "";

  private Agent(File folder, Instrumentation instrumentation) throws IOException {
    this.instrumentation = instrumentation;
    this.folder = folder;
    flag = new File(folder, "flag");
    try (InputStream input = new FileInputStream(flag)) {
      settings.load(input);
    }
    status = new RandomAccessFile(new File(folder, "status"), "rw");
  }

  public static void agentmain(String folder, Instrumentation instrumentation) throws IOException {
    Thread thread = new Thread(new Agent(new File(folder), instrumentation), "squall-fault");
    thread.setDaemon(true);
    thread.start();
  }

  String text(String key) {
    return settings.getProperty(key);
  }

  double number(String key, double otherwise) {
    return text(key) == null ? otherwise : Double.parseDouble(text(key));
  }

  boolean isLive() {
    return System.nanoTime() - startedAt < limitNanos && problem.isEmpty() && flag.exists();
  }

  void giveUp(Throwable cause) {
    problem = cause instanceof Unfit ? cause.getMessage() : cause.toString();
  }

  /** The status file stays open until the JVM is as it was. Squall sees that from outside, even once it is deleted. */
  @Override
  public void run() {
    try (RandomAccessFile open = status) {
      Effect effect = hold();
      // An application that outgrew its old heap for good must not keep this thread for good.
      for (int tenths = 0; effect != null && !effect.end() && tenths < 864_000; tenths++) {
        report(effect);
        Thread.sleep(100);
      }
    } catch (Throwable unreported) {
      // It would reach the application's handler of uncaught exceptions, which may exit.
    } finally {
      limitNanos = 0;
    }
  }

  private Effect hold() {
    Effect effect = null;
    try {
      effect = choose();
      effect.begin();
      limitNanos = System.nanoTime() - startedAt + (long) (number("limitMs", 0) * 1e6);
      while (isLive()) {
        try {
          report(effect);
          Thread.sleep(20);
          if (isLive()) effect.keep();
        } catch (OutOfMemoryError full) {
          Thread.sleep(100);
        }
      }
    } catch (Throwable cause) {
      giveUp(cause);
    }
    limitNanos = 0;
    report(effect);
    return effect;
  }

  private Effect choose() throws Exception {
    if (text("action").equals("gc")) return new Collector(this);
    if (text("action").equals("heap")) return new HeapFill(this);
    return new Interceptor(this);
  }

  /** Overwrites in place, which needs no free disk. It must not fail, or the effect would never be ended. */
  private void report(Effect effect) {
    try {
      String text = folder.getName() + "\n" + (effect == null ? "" : effect.figures()) + "\n" + problem;
      if (text.equals(written)) return;
      status.seek(0);
      status.write(Arrays.copyOf(text.getBytes(StandardCharsets.UTF_8), STATUS_BYTES));
      written = text;
    } catch (IOException | OutOfMemoryError unwritten) {
      // Squall then sees no effect, and says so.
    }
  }
}
