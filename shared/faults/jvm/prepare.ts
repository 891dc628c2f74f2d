import type { Exposure } from '../../protocol/exposure.ts';
import { markPending } from '../exposure.ts';
import { type PreparedFault, Refusal } from '../fault.ts';
import type { Host } from '../host.ts';
import { applyCoverage, type Coverage, trackCoverage } from '../process/coverage.ts';
import { describeMatch, findProcesses, type ProcessMatch } from '../process/match.ts';
import { classifyByPort, listTcpPorts } from '../process/sockets.ts';
import { isJvm, type Jvm, requireJvms } from './find.ts';
import { type Figures, Session, type Settings } from './session.ts';

export interface JvmEffect {
  asked: string;
  settings: Settings;
  /** Set it when the effect forces garbage collections. */
  requiresGc?: boolean;
  /** Of one JVM. */
  measure(figures: Figures): { proven: boolean; measured: string };
  /** For an effect on some calls. Without it the effect is on the whole JVM, and the exposure counts JVMs. */
  getExposure?(figuresByJvm: Figures[]): Exposure;
  /** What a JVM that is still cleaning up has not given back. */
  left(figures: Figures): string;
}

/** The JVM's own deadline comes this long after the fault's, so it acts only when no undo has. */
const DEADLINE_MARGIN_MS = 5000;

async function assertSupported(host: Host, { pid, ignoresGcRequests }: Jvm, { requiresGc }: JvmEffect): Promise<void> {
  if (requiresGc && ignoresGcRequests) {
    const reason =
      'is Java 8 with -XX:+DisableExplicitGC, so no collection can be forced. Start it without that option';
    throw new Refusal('unsupported', `The JVM with pid ${pid} ${reason}.`);
  }
  // access(2) fails on a read-only mount, even for root.
  const { code } = await host.run(['sh', '-c', 'test -w "$1"', 'sh', `/proc/${pid}/root/tmp`], { mayFail: true });
  if (code !== 0) {
    throw new Refusal('unsupported', `The JVM with pid ${pid} has a read-only /tmp. Mount a writable volume there.`);
  }
}

export async function prepareInJvms(
  host: Host,
  match: ProcessMatch,
  durationMs: number,
  effect: JvmEffect,
): Promise<PreparedFault> {
  const jvms = requireJvms(host, match);
  for (const jvm of jvms) await assertSupported(host, jvm, effect);
  const sessions = jvms.map((jvm) => new Session(host, jvm));
  const countJvms = (): number => findProcesses(host, match).filter((process) => isJvm(host, process)).length;
  const ports = effect.getExposure ? [] : listTcpPorts(host, jvms);
  let getCoverage: () => Coverage;
  const about = ({ jvm }: Session, text: string): string => `JVM ${jvm.pid}: ${text}`;
  return {
    asked: effect.asked,
    async inject() {
      const settings = { ...effect.settings, limitMs: durationMs + DEADLINE_MARGIN_MS };
      await Promise.all(sessions.map((session) => session.start(settings)));
      getCoverage = trackCoverage(host, match, jvms, (process) =>
        isJvm(host, process) ? jvms.some(({ pid }) => pid === process.pid) : undefined,
      );
    },
    async verify() {
      const results = sessions.map((session) => {
        const { figures, problem } = session.status();
        const { proven, measured } = effect.measure(figures);
        const text = (!proven && problem) || measured;
        return {
          proven,
          figures,
          measured: sessions.length > 1 ? about(session, text) : text,
          problem: problem && about(session, problem),
        };
      });
      const provenCount = results.filter(({ proven }) => proven).length;
      const failedCount = results.filter(({ proven, problem }) => problem && !proven).length;
      const { reachedCount, missedCount, programs } = getCoverage();
      const callExposure = effect.getExposure?.(results.map(({ figures }) => figures));
      const jvmExposure: Exposure = { affected: provenCount, eligible: jvms.length, unit: 'processes' };
      return {
        proven: provenCount > 0,
        exposure: callExposure
          ? applyCoverage(callExposure, {
              reachedCount: reachedCount - failedCount,
              missedCount: missedCount + failedCount,
              programs,
            })
          : applyCoverage(markPending(jvmExposure, jvms.length - failedCount), getCoverage()),
        processes: programs,
        measured: results.map(({ measured }) => measured).join('; '),
        vanished: results.find(({ problem }) => problem)?.problem,
      };
    },
    classifyProbe: classifyByPort(() => ports),
    async stillDown() {
      const exited = sessions.some(({ jvm }) => !host.status(jvm));
      if (exited && countJvms() < jvms.length) {
        return `a JVM ${describeMatch(match)} exited and is not back`;
      }
      const left = sessions.flatMap((session) => {
        const figures = session.unfinished();
        return figures ? about(session, effect.left(figures)) : [];
      });
      return left.join('; ') || undefined;
    },
  };
}

export function times(count: number): string {
  return count === 1 ? 'once' : `${count} times`;
}
