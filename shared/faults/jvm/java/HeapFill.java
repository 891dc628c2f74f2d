package squall;

import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.List;

/** Holds part of the heap, and afterwards sees that it is given back. */
final class HeapFill implements Effect {
  /** Small enough to pack a G1 region with little waste. */
  private static final int BLOCK_BYTES = 16 * 1024;
  private static final long MIB = 1 << 20;

  private final Agent agent;
  private final Runtime runtime = Runtime.getRuntime();
  /** What stays free in an exhausted heap: at least four G1 regions of the default size. */
  private final long reserveBytes = Math.max(4 * MIB, runtime.maxMemory() / 256);
  private List<byte[]> blocks = new ArrayList<>();
  private long before;
  private long held;
  private long peak;
  private long endings;

  HeapFill(Agent agent) {
    this.agent = agent;
  }

  private long used() {
    return runtime.totalMemory() - runtime.freeMemory();
  }

  @Override
  public void begin() throws Unfit {
    // Garbage must not count as used, or the heap would empty again at the next collection.
    if (!Collector.collect()) {
      throw new Unfit("it ignores requests to collect, so its heap cannot be measured. Start it without -XX:+DisableExplicitGC");
    }
    before = used();
    long most = runtime.maxMemory();
    long wanted = (long) agent.number("bytes", most * agent.number("percent", 0) / 100 - before);
    String heap = before / MIB + "MiB of its " + most / MIB + "MiB heap is in use";
    if (wanted < BLOCK_BYTES) throw new Unfit(heap + " already. Ask for more");
    if (wanted > most - before) throw new Unfit(heap + ", so " + wanted / MIB + "MiB cannot fit. Ask for less");
    if (before + wanted - runtime.totalMemory() > agent.number("roomBytes", 0)) {
      throw new Unfit("the host has too little memory for " + wanted / MIB + "MiB more heap. Ask for less");
    }
    try {
      while (!addBlocks(wanted / BLOCK_BYTES)) {
        // The collector also clears soft references by age. This allocation fails only if the heap is exhausted, and then
        // only in this thread. That OutOfMemoryError triggers options such as -XX:+ExitOnOutOfMemoryError.
        new SoftReference<>(new long[(int) (2 * reserveBytes / Long.BYTES)]).clear();
      }
    } catch (OutOfMemoryError exhausted) {
      // The collector keeps part of the heap for itself, so this is as much as fits.
    } finally {
      held = (long) blocks.size() * BLOCK_BYTES;
    }
    peak = used();
  }

  /**
   * Grows `blocks` to `blockCount`. Until then `reserveBytes` of the new blocks are only softly reachable, so the JVM frees
   * them before it fails an allocation in one of the application's threads. Returns false as soon as it has freed any.
   */
  private boolean addBlocks(long blockCount) {
    List<SoftReference<byte[]>> reserve = new ArrayList<>();
    for (int index = 0; blocks.size() + reserve.size() < blockCount; index++) {
      if (index % 256 == 0 && !agent.isLive()) return true;
      if (index > 0 && reserve.get(index % reserve.size()).get() == null) return false;
      if (reserve.size() < reserveBytes / BLOCK_BYTES) reserve.add(new SoftReference<>(new byte[BLOCK_BYTES]));
      else blocks.add(new byte[BLOCK_BYTES]);
    }
    for (SoftReference<byte[]> reference : reserve) {
      byte[] block = reference.get();
      if (block == null) return false;
      blocks.add(block);
    }
    return true;
  }

  @Override
  public void keep() {}

  @Override
  public String figures() {
    long now = blocks == null ? used() : peak;
    return "held=" + held + " before=" + before + " used=" + now + " most=" + runtime.maxMemory();
  }

  /** Back means within a tenth of the heap of where it was, and with at least half of what was held gone. */
  @Override
  public boolean end() {
    blocks = null;
    if (held == 0) return true;
    // Collections pause the application, so they come further and further apart.
    if (Long.bitCount(++endings) == 1) Collector.collect();
    return used() <= before + Math.max(4 * MIB, Math.min(held / 2, runtime.maxMemory() / 10));
  }
}
