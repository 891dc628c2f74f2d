import { restoreLibraryPath } from './loader-env.ts';
import { roles } from './roles.ts';

restoreLibraryPath();
const [name = '', ...args] = process.argv.slice(2);
const role = Object.hasOwn(roles, name) ? roles[name] : undefined;
if (!role) {
  console.error(`"${name}" is not a role of Squall's agent. Use one of: ${Object.keys(roles).join(', ')}.`);
  process.exit(2);
}
// Exiting closes the watchdog's pipe, so a failure here still ends in an undo.
role(args).then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
