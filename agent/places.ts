/** Survives a reboot. */
export const HOME = process.env.SQUALL_HOME ?? '/var/lib/squall';

/** In memory, so it takes a mark when the disk is full. */
export const RUN = process.env.SQUALL_RUN ?? '/run/squall';

export const SCOPE_VARIABLE = 'SQUALL_PROCESS_SCOPE';

/** Set where the host is only a tree of processes on a shared machine. Nothing outside that tree may be touched. */
export const PROCESS_SCOPE = process.env[SCOPE_VARIABLE];

export const BUNDLE = process.argv[1] ?? '';
