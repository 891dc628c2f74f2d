import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Chart, chartFigure } from '../../shared/report/chart.ts';

/** The report's own figure, drawn at the width that it has here. */
export function MetricChart({ chart }: { chart: Chart }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    setWidth(element.clientWidth);
    return () => observer.disconnect();
  }, []);
  const __html = width > 0 ? chartFigure(chart, { width, height: 160 }).source : '';
  // `Markup` has escaped every value.
  return <div ref={box} dangerouslySetInnerHTML={{ __html }} />;
}

/** Scores from 0 to 100, oldest first. */
export function Trend({ scores }: { scores: number[] }): VNode | null {
  if (scores.length === 0) return null;
  const shown = scores.length === 1 ? [...scores, ...scores] : scores;
  const points = shown.map((score, at) => `${2 + (at * 96) / (shown.length - 1)},${24 - score * 0.22}`);
  return (
    <svg class="trend" viewBox="0 0 100 26" role="img" aria-label={`From ${scores[0]} to ${scores.at(-1)}`}>
      <polygon points={`2,26 ${points.join(' ')} 98,26`} />
      <polyline points={points.join(' ')} />
    </svg>
  );
}
