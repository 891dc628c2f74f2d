const pending = new Set<() => Promise<void>>();

// Sandboxes outlive the process that starts them.
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.on(signal, () => Promise.allSettled([...pending].map((stop) => stop())).then(() => process.exit(130)));
}

/** Calls `stop` after the work, or when the bench is interrupted. */
export async function withCleanUp<T>(stop: () => Promise<void>, work: () => Promise<T>): Promise<T> {
  let stopping: Promise<void> | undefined;
  const stopOnce = (): Promise<void> => (stopping ??= stop());
  pending.add(stopOnce);
  try {
    return await work();
  } finally {
    await stopOnce();
    pending.delete(stopOnce);
  }
}
