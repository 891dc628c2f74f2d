import { existsSync } from 'node:fs';
import type { Kubernetes } from '../../shared/ports/kubernetes.ts';
import { BUNDLED_KUBERNETES } from '../../shared/stack/settings.ts';

async function load(): Promise<Kubernetes> {
  const bundle = new URL(BUNDLED_KUBERNETES, import.meta.url);
  if (!existsSync(bundle)) throw new Error('The stack gives this function no access to clusters');
  return (await import(bundle.href)).kubernetes;
}

/** Loads the client at its first use, so that no function pays for it when it starts. */
export const kubernetes: Kubernetes = {
  namespaces: async (...args) => (await load()).namespaces(...args),
  pods: async (...args) => (await load()).pods(...args),
  nodes: async (...args) => (await load()).nodes(...args),
  workloads: async (...args) => (await load()).workloads(...args),
  removePod: async (...args) => (await load()).removePod(...args),
  changeNode: async (...args) => (await load()).changeNode(...args),
};
