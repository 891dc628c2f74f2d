import { readBytes, writeBytes } from '../../../agent/bytes.ts';
import { listFolder, readText } from '../../../agent/files.ts';
import { withStoppedThread } from '../../../agent/ptrace.ts';
import { acquireRegion } from '../../../shared/faults/files/native/allocate.ts';
import { imagesOf } from '../../../shared/faults/files/native/image.ts';
import type { PatchOrder } from '../../../shared/faults/files/native/patch.ts';
import type { Host, HostProcess } from '../../../shared/faults/host.ts';

/** Runs `acquireRegion` on process `pid` with the agent's real ptrace code. Calls `onOperation` around each change. */
export function acquireRegionIn(pid: number, onOperation: () => void = () => {}): Promise<number | undefined> {
  const host = {
    read: readText,
    list: listFolder,
    stat: () => undefined,
    status: () => ({}),
    now: () => performance.now(),
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    readBytes,
    writeBytes(path, offset, bytes) {
      onOperation();
      writeBytes(path, offset, bytes);
    },
    withStoppedThread(id, callback) {
      return withStoppedThread(
        id,
        (thread) => {
          callback(thread);
          onOperation();
        },
        onOperation,
      );
    },
  } as Host;
  const target = { pid, name: 'thread-state' } as HostProcess;
  const [image] = imagesOf(host, target);
  const order = { process: target, image, bias: image.start, site: { address: 0, displaced: [] } } as PatchOrder;
  return acquireRegion(host, order, () => {});
}

// `node region-host.ts PID COUNT` sends itself SIGKILL at operation number COUNT.
if (import.meta.main) {
  let remainingCount = Number(process.argv[3]);
  await acquireRegionIn(Number(process.argv[2]), () => {
    if (--remainingCount === 0) process.kill(process.pid, 'SIGKILL');
  });
}
