import type { Undo } from '../../host.ts';
import { type Shell, sh } from '../../shell.ts';
import type { Patch, Placed } from './patch.ts';

const reads = ({ at, bytes }: Placed): Shell => sh`[ "$(peek ${at} ${bytes.length})" = ${bytes.toString('hex')} ]`;
const byte = (at: number, value: number): Placed => ({ at, bytes: Buffer.of(value) });

function poke({ at, bytes }: Placed): Shell {
  const octal = [...bytes].map((one) => `\\${one.toString(8).padStart(3, '0')}`).join('');
  return sh`printf ${octal} | dd of="$process/mem" bs=${bytes.length} seek=${at} oflag=seek_bytes conv=notrunc`;
}

/**
 * Switching the stub off takes one byte and ends the effect. The jump comes out while no thread runs, because five
 * bytes cannot be written at once. The stub stays, unreachable, since a thread may still be leaving it.
 */
export function unpatch({ process, image, token, armed, held, original }: Patch): Undo {
  const mapping = `^0*${image.start.toString(16)}-.* ${image.identity} `;
  const eachMapper = sh`peek() { dd if="$process/mem" bs="$2" skip="$1" count=1 iflag=skip_bytes 2>/dev/null | od -An -v -tx1 | tr -d ' \n'; }
for maps in $(grep -ls ${mapping} /proc/[0-9]*/maps); do process=$(dirname "$maps") pid=$(basename "$(dirname "$maps")")`;
  const everyThreadRests = sh`grep -qs '^State:.[Tt]' "$process"/task/*/status && ! grep -qs '^State:.[RS]' "$process"/task/*/status`;
  // A process may fork while it is being mended, so there is a second pass.
  const mend = sh`${eachMapper}
  ${reads(token)} || continue
  ${poke(byte(armed, 0))}
  if ! ${reads(original)}; then
    grep -qs '^State:.T' "$process/status" || { ${poke(byte(held, 1))} && kill -STOP "$pid"; }
    tries=100
    until ${everyThreadRests}; do [ $((tries -= 1)) -gt 0 ] && [ -e "$maps" ] || break; sleep 0.005; done
    ${everyThreadRests} && ${reads(token)} && ${poke(original)}
    ${reads(token)} || kill -CONT "$pid"
  fi
  ${reads(byte(held, 1))} && kill -CONT "$pid" && ${poke(byte(held, 0))}
done`;
  return {
    what: `the patch to ${image.path} in process ${process.pid} or its children`,
    undo: sh`for _ in 1 2; do ${mend}; done`,
    gone: sh`grep -q . /proc/self/maps || exit 1
${eachMapper}
  [ -n "$(peek ${original.at} 1)" ] || exit 1
  ! ${reads(token)} || { ${reads(original)} && ${reads(byte(held, 0))}; } || exit 1
done`,
  };
}
