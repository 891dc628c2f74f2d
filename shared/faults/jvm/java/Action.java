package squall;

import java.lang.reflect.Method;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** What happens to a call: a delay, an exception or an early return. */
final class Action {
  private final Agent agent;
  private final Calls calls;
  private final String kind;
  private final double share;
  private final long most;
  private final Set<String> matchedIn = ConcurrentHashMap.newKeySet();
  private final AtomicLong seen = new AtomicLong();
  private final AtomicLong matched = new AtomicLong();
  private final AtomicLong fired = new AtomicLong();
  /** Matching calls that another fault ended before this one's hook ran. */
  private final AtomicLong preempted = new AtomicLong();
  /** Of two hooks on one method, the one with the higher value runs first. */
  volatile long priority;
  private long delays;
  private long delayNanos;

  Action(Agent agent, Calls calls) {
    this.agent = agent;
    this.calls = calls;
    kind = agent.text("action");
    share = agent.number("percent", 100) / 100;
    most = (long) agent.number("count", Long.MAX_VALUE);
  }

  /** Throws if the action could never work on this method. */
  void check(Method method) throws Unfit {
    if (kind.equals("return")) Values.returned(method, agent.text("value"));
    if (kind.equals("throw")) Values.checkThrown(method, createException(method));
  }

  private Throwable createException(Method method) throws Unfit {
    String named = agent.text("exception");
    ClassLoader loader = method.getDeclaringClass().getClassLoader();
    return Values.thrown(named == null ? calls.exceptions : new String[] {named}, agent.text("message"), loader);
  }

  /** Returns the value for `method` to return, or {@link Hook#PROCEED}. Throws only the injected exception. */
  Object enter(Method method, Object[] call) throws Throwable {
    Throwable injected;
    try {
      if (!isChosen(method, call)) return Hook.PROCEED;
      if (kind.equals("return")) return Values.returned(method, agent.text("value"));
      if (kind.equals("delay")) {
        delayCall();
        return Hook.PROCEED;
      }
      injected = createException(method);
    } catch (VirtualMachineError exhausted) {
      return Hook.PROCEED;
    } catch (Throwable cause) {
      // A failure of Squall's own ends the fault, and never reaches the application.
      agent.giveUp(cause);
      return Hook.PROCEED;
    }
    throw injected;
  }

  void recordPreemptedCall(Object[] call) {
    try {
      if (fired.get() < most && calls.matches(call)) preempted.incrementAndGet();
    } catch (VirtualMachineError exhausted) {
      // The call stays uncounted.
    } catch (Throwable cause) {
      agent.giveUp(cause);
    }
  }

  private boolean isChosen(Method method, Object[] call) throws Exception {
    seen.incrementAndGet();
    if (fired.get() >= most || !calls.matches(call) || isNested(method) || !agent.isLive()) return false;
    // Evenly spread, starting with the first call, so that a few calls already show the share.
    long earlier = matched.getAndIncrement();
    if (Math.ceil((earlier + 1) * share) == Math.ceil(earlier * share)) return false;
    return fired.getAndUpdate(count -> Math.min(most, count + 1)) < most;
  }

  /** A pool's wrapper, an overload or an override passes one call through several hooks. Only the outermost counts. */
  private boolean isNested(Method method) {
    matchedIn.add(method.getDeclaringClass().getName() + "#" + method.getName());
    int frames = 0;
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      if (matchedIn.contains(frame.getClassName() + "#" + frame.getMethodName())) frames++;
    }
    return frames > 1;
  }

  private void delayCall() {
    long startedAt = System.nanoTime();
    long wanted = (long) ((agent.number("delayMs", 0) + (2 * Math.random() - 1) * agent.number("jitterMs", 0)) * 1e6);
    try {
      // In slices, so that the undo also frees the calls that are waiting.
      for (long left = wanted; left > 0; left = wanted - (System.nanoTime() - startedAt)) {
        if (!agent.isLive()) return;
        Thread.sleep(Math.min(50, (left + 999_999) / 1_000_000));
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
    synchronized (this) {
      delays++;
      delayNanos += System.nanoTime() - startedAt;
    }
  }

  synchronized String figures() {
    return "fired=" + fired + " matched=" + matched + " preempted=" + preempted + " seen=" + seen + " delays=" + delays + " totalMicros=" + delayNanos / 1000;
  }
}
