import { describe, expect, it } from 'vitest';
import { meter } from '../../../shared/faults/resources/disk-throttle.ts';

/** Under a limit of 1,000 bytes a second. Gives the reading at a time, with so many bytes written in all. */
function metered() {
  let [now, written] = [0, 0];
  const read = meter({ now: () => now }, { bytes: () => written }, 'write', 1000);
  return (ms, bytes) => {
    [now, written] = [ms, bytes];
    return read();
  };
}

describe("disk-throttle's proof", () => {
  it('comes within the first second, but not from one slice', () => {
    const at = metered();
    expect(at(100, 100).proven).toBe(false);
    expect(at(400, 400)).toEqual({ seen: 1000, proven: true });
  });

  it('is withdrawn when the first second shows that it was only a burst, and no later burst brings it back', () => {
    const at = metered();
    expect(at(300, 200).proven).toBe(true);
    expect(at(1000, 200)).toEqual({ seen: 200, proven: false });
    expect(at(1300, 500).proven).toBe(false);
  });

  it('stands once a whole second has shown it', () => {
    const at = metered();
    at(1000, 900);
    expect(at(3000, 900)).toEqual({ seen: 900, proven: true });
  });
});
