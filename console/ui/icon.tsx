import type { VNode } from 'preact';

const PATHS = {
  overview: 'M3 3h6v8H3zM12 3h5v4h-5zM12 10h5v7h-5zM3 14h6v3H3z',
  runs: 'M2 10h4l2-6 4 12 2-6h4',
  templates: 'M5 2h7l4 4v12H5zM12 2v4h4M8 10h5M8 14h5',
  coverage: 'M3 3h14v14H3zM3 10h14M10 3v14',
  findings: 'M4 18V3h12l-3 4 3 4H4',
  hosts: 'M3 3h14v6H3zM3 11h14v6H3zM6 6h.1M6 14h.1',
  recordings: 'M10 2a8 8 0 1 0 .01 0zM8 7l5 3-5 3z',
  audit: 'M10 2l7 3v5c0 4-3 7-7 8-4-1-7-4-7-8V5zM7 10l2 2 4-4',
  power: 'M10 2v8M5.5 5a7 7 0 1 0 9 0',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
