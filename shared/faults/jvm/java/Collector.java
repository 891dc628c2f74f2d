package squall;

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import javax.management.ObjectName;

/** Forces a full collection at every interval. */
final class Collector implements Effect {
  private final double intervalNanos;
  private final double most;
  private long collections;
  private long totalNanos;
  private long lastAt;

  Collector(Agent agent) {
    intervalNanos = agent.number("intervalMs", 0) * 1e6;
    most = agent.number("count", Double.MAX_VALUE);
  }

  /** Whether a collection was seen to happen. */
  static boolean collect() {
    WeakReference<Object> witness = new WeakReference<>(new Object());
    System.gc();
    if (witness.get() == null) return true;
    try {
      // What jcmd's GC.run does. Since Java 9 it overrides -XX:+DisableExplicitGC.
      ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
      ManagementFactory.getPlatformMBeanServer().getMBeanInfo(commands);
      witness = new WeakReference<>(new Object());
      ManagementFactory.getPlatformMBeanServer().invoke(commands, "gcRun", null, null);
    } catch (Exception | LinkageError unavailable) {
      return false;
    }
    return witness.get() == null;
  }

  @Override
  public void begin() throws Unfit {
    long startedAt = System.nanoTime();
    if (!collect()) throw new Unfit("it ignores requests to collect. Start it without -XX:+DisableExplicitGC");
    lastAt = System.nanoTime();
    totalNanos += lastAt - startedAt;
    collections++;
  }

  @Override
  public void keep() throws Unfit {
    if (collections < most && System.nanoTime() - lastAt >= intervalNanos) begin();
  }

  @Override
  public String figures() {
    return "fired=" + collections + " totalMicros=" + totalNanos / 1000;
  }

  @Override
  public boolean end() {
    return true;
  }
}
