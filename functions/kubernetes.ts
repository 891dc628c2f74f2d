// Not a Lambda: the adapter's own bundle, which the stack puts beside the functions that call clusters.
import { eksAccess } from '../shared/aws/eks.ts';
import { kubernetesApi } from '../shared/aws/kubernetes.ts';
import type { Kubernetes } from '../shared/ports/kubernetes.ts';

export const kubernetes: Kubernetes = kubernetesApi(eksAccess());
