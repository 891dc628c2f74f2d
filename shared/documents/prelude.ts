export const HOST_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Opens both documents. Run Command sets no HOME, and turns a doubled dollar sign into a single one. */
export const PRELUDE = `set -u
umask 077
export PATH=${HOST_PATH} LC_ALL=C
export SQUALL_HOME="\${SQUALL_HOME:-/var/lib/squall}" SQUALL_RUN="\${SQUALL_RUN:-/run/squall}"
cd / || exit 1`;
