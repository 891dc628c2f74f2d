import { chmodSync, chownSync, cpSync, existsSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isWithin } from '../../shared/mount-table.ts';
import { SANDBOX_FILES } from '../folder.ts';
import type { FstabEntry } from '../hosts/fstab.ts';
import type { Workspace } from '../hosts/machine.ts';
import type { Settings } from '../hosts/protocol.ts';
import { isPrivatePath, type RootTemplate } from '../hosts/root-template.ts';
import { shell } from '../hosts/tools.ts';
import type { Service, ServiceUser } from './service.ts';

const HOME = '/var/lib/home';

// Descriptors stand for the layers, because overlayfs would split a path at a comma or a colon.
const MOUNT_OVERLAY = `exec 3<"$1" 4<"$2/upper" 5<"$2/work"
options=lowerdir=/proc/self/fd/3,upperdir=/proc/self/fd/4,workdir=/proc/self/fd/5$4
mount -n -t overlay -o "$options" workspace "$3"`;
const MOUNT_TRAVERSABLE = `exec 3<"$1" 4<"$2"
mount -n -t overlay -o ro,lowerdir=/proc/self/fd/3:/proc/self/fd/4 traversable "$3"`;
// Files keep their owner where the user can read them, because a change of owner copies the file.
const GRANT_ACCESS = `find "$1" \\( -name .git -o -name node_modules -o -samefile "$3" \\) -prune -o \\
  \\( -type d -o -type f \\( ! -perm -o=r -o -perm -u=x ! -perm -o=x \\) \\) -exec chown "$2" {} +`;

function isCopyable(path: string): boolean {
  const stats = lstatSync(path);
  return !stats.isSocket() && !stats.isFIFO();
}

/** Copies `source` without the sandbox's own files in `dir`, which may contain `target`. */
function copyDirectory(source: string, target: string, dir: string): void {
  mkdirSync(target, { recursive: true });
  for (const name of readdirSync(source)) {
    const path = join(source, name);
    if (path === dir || (source === dir && SANDBOX_FILES.test(name))) continue;
    const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter: isCopyable };
    if (isWithin(dir, path)) copyDirectory(path, join(target, name), dir);
    else cpSync(path, join(target, name), options);
  }
}

/** For a machine without a mount namespace: a copy of the services' directory under `parent`. */
export function createCopiedWorkspace(settings: Settings, parent: string): Workspace {
  const workspace = { directory: join(parent, 'workspace'), home: join(parent, 'home'), switchUser: [] };
  mkdirSync(workspace.home);
  copyDirectory(settings.serviceSet.directory, workspace.directory, settings.dir);
  return workspace;
}

export function describeMountedWorkspace({ serviceSet, isRoot }: Settings, { user }: Service): Workspace {
  const workspace = { directory: serviceSet.directory, home: HOME, switchUser: [] };
  if (!user || user.uid === 0) return workspace;
  // An ordinary user's namespace has one id, so a nested namespace presents that id as the service's user.
  const switchUser = isRoot
    ? ['setpriv', `--reuid=${user.uid}`, `--regid=${user.gid}`, '--init-groups']
    : ['unshare', `--map-user=${user.uid}`, `--map-group=${user.gid}`];
  return { ...workspace, switchUser };
}

/**
 * Creates a writable overlay of the services' directory, whose changes go to the host's `disk`. Returns the mounts
 * that put it at the directory's own path, so that absolute paths in a virtual environment stay valid.
 */
export async function mountWorkspace(
  settings: Settings,
  service: Service,
  template: RootTemplate,
  disk: string,
): Promise<{ beforeShared: FstabEntry[]; afterShared: FstabEntry[] }> {
  const { dir, serviceSet, isRoot } = settings;
  const { directory } = serviceSet;
  const layers = join(disk, 'workspace');
  const merged = join(layers, 'merged');
  const home = join(disk, relative('/var', HOME));
  for (const path of [join(layers, 'upper'), join(layers, 'work'), merged, home]) mkdirSync(path, { recursive: true });
  await shell(MOUNT_OVERLAY, directory, layers, merged, isRoot ? '' : ',userxattr').catch(() =>
    copyDirectory(directory, merged, dir),
  );
  chmodSync(merged, statSync(directory).mode | 0o755);

  const afterShared: FstabEntry[] = [[merged, join(template.root, directory), 'none', 'bind,X-mount.mkdir']];
  const sandboxView = join(merged, relative(directory, dir));
  const containsSandbox = dir !== directory && isWithin(dir, directory) && existsSync(sandboxView);
  // The sandbox's directory holds its secret.
  if (containsSandbox) afterShared.push(['none', join(template.root, dir), 'tmpfs', 'ro']);
  const { user } = service;
  if (!user || user.uid === 0 || !isRoot) return { beforeShared: [], afterShared };
  chownSync(home, user.uid, user.gid);
  await shell(GRANT_ACCESS, merged, `${user.uid}:${user.gid}`, containsSandbox ? sandboxView : home);
  return { beforeShared: await mountTraversableAncestors(settings, user, template, layers), afterShared };
}

function listAncestors(path: string): string[] {
  return path === '/' ? [] : [...listAncestors(dirname(path)), path];
}

/** Lets `user` reach its directory and its PATH through directories such as /root, by overlaying them with mode 755. */
async function mountTraversableAncestors(
  { serviceSet }: Settings,
  user: ServiceUser,
  template: RootTemplate,
  layers: string,
): Promise<FstabEntry[]> {
  const paths = [dirname(serviceSet.directory), dirname(process.execPath), ...serviceSet.searchPath.split(':')];
  const ancestors = paths.filter((path) => path.startsWith('/') && !isPrivatePath(path)).flatMap(listAncestors);
  const blocked = [...new Set(ancestors)].filter((path) => {
    const stats = existsSync(path) ? statSync(path) : undefined;
    return stats?.isDirectory() && !(stats.mode & 0o001) && stats.uid !== user.uid;
  });
  for (const path of blocked) mkdirSync(join(layers, 'modes', path), { recursive: true });
  const outermost = blocked.filter((path) => !blocked.some((other) => other !== path && isWithin(path, other)));
  return Promise.all(
    outermost.map(async (path, index): Promise<FstabEntry> => {
      const view = join(layers, `ancestor-${index}`);
      mkdirSync(view);
      await shell(MOUNT_TRAVERSABLE, join(layers, 'modes', path), path, view);
      return [view, join(template.root, path), 'none', 'bind'];
    }),
  );
}
