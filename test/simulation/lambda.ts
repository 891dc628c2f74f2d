import { ThrottledError } from '../../shared/ports/commands.ts';

const REMOTE = [
  'table',
  'leases',
  'commands',
  'launcher',
  'reverter',
  'disruptor',
  'restorer',
  'listenerReader',
  'fleet',
  'executions',
  'metrics',
  'outbox',
];
const LOCAL_METHODS = ['signRead', 'signFixedWrite', 'signUploads'];
const never = () => new Promise(() => {});

export class Crash extends Error {}

/**
 * One invocation. Every remote call takes time and may be throttled, or succeed and lose its answer. The invocation
 * may die before or after any call, or stall in one for so long that its caller gives up and runs it again.
 */
export function invoke(world, work) {
  const { services, weather, chance } = world;
  const { clock } = services;
  return new Promise((resolve, reject) => {
    let dead = false;
    const dies = () => {
      if (!dead && chance(weather.crash)) {
        dead = true;
        world.count('crash');
        reject(new Crash('Lambda.Unknown'));
      }
      return dead;
    };
    const remote = (name) => async (method, args) => {
      if (dies()) return never();
      if (chance(weather.stall)) {
        world.count('stall');
        clock.sleep(2000).then(() => reject(new Crash('States.Timeout')));
        await clock.sleep(world.between(2000, 40_000));
      } else await clock.sleep(world.between(2, 30));
      if (name === 'reverter') world.revertsTried.add(args[0].runId);
      if (world.isDown(name) || chance(weather.throttle)) throw new ThrottledError(`${name}.${method} was throttled`);
      world.before(name, method, args);
      const result = await services[name][method](...args);
      if (dies()) return never();
      if (chance(weather.lostAnswer)) throw new Error(`${name}.${method} timed out`);
      return result;
    };
    const wired = { ...services };
    for (const name of REMOTE) {
      const call = remote(name);
      wired[name] = new Proxy(services[name], {
        get: (port, method) => (LOCAL_METHODS.includes(method) ? port[method] : (...args) => call(method, args)),
      });
    }
    work(wired).then(resolve, reject);
  });
}
