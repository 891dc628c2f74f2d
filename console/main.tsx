import { render } from 'preact';
import { CHART_CSS } from '../shared/report/chart.ts';
import { takeToken } from './api.ts';
import { App } from './app.tsx';

await takeToken();
const chartStyles = new CSSStyleSheet();
chartStyles.replaceSync(CHART_CSS);
document.adoptedStyleSheets = [chartStyles];
render(<App />, document.body);
