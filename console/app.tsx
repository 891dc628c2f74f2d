import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { usePath } from './address.ts';
import type { Failure } from './api.ts';
import { Session, useCall } from './data.ts';
import { EditorPage } from './editor/editor.tsx';
import { AuditPage } from './pages/audit.tsx';
import { CoveragePage } from './pages/coverage.tsx';
import { FindingsPage } from './pages/findings.tsx';
import { HostsPage } from './pages/hosts.tsx';
import { OverviewPage } from './pages/overview.tsx';
import { RecordingsPage } from './pages/recordings.tsx';
import { RunPage } from './pages/run.tsx';
import { RunsPage } from './pages/runs.tsx';
import { TemplatePage } from './pages/template.tsx';
import { TemplatesPage } from './pages/templates.tsx';
import { Icon, type IconName } from './ui/icon.tsx';
import { KillBanner, KillButton, type Pulled } from './ui/kill-switch.tsx';
import { Empty, Heading } from './ui/layout.tsx';

const SECTIONS: [path: string, title: string, icon: IconName, page: () => VNode][] = [
  ['', 'Overview', 'overview', OverviewPage],
  ['runs', 'Runs', 'runs', RunsPage],
  ['templates', 'Templates', 'templates', TemplatesPage],
  ['coverage', 'Coverage', 'coverage', CoveragePage],
  ['findings', 'Findings', 'findings', FindingsPage],
  ['hosts', 'Hosts', 'hosts', HostsPage],
  ['recordings', 'Recordings', 'recordings', RecordingsPage],
  ['audit', 'Audit', 'audit', AuditPage],
];

function pageAt(path: string): VNode {
  const [, section, id, action] = path.split('/');
  if (section === 'runs' && id) return <RunPage id={id} />;
  if (section === 'templates' && id) return action === 'edit' ? <EditorPage id={id} /> : <TemplatePage id={id} />;
  if (section === 'new-template') return <EditorPage />;
  const Page = SECTIONS.find(([name]) => name === section)?.[3];
  if (Page) return <Page />;
  return (
    <>
      <Heading title="No such page" />
      <Empty title="Nothing is at this address">
        <a href="/">Go to the overview</a>
      </Empty>
    </>
  );
}

function ThemeChoice(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem('theme') ?? 'system');
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem('theme', theme);
  }, [theme]);
  return (
    <select aria-label="Theme" class="theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="system">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

function Locked(): VNode {
  return (
    <main class="locked">
      <img src="/icon.svg" alt="" width="44" height="44" />
      <Heading title="This console needs its token" />
      <p>
        Open the address that <code>squall console</code> printed, then come back to this link. Each start has a new
        token.
      </p>
    </main>
  );
}

export function App(): VNode {
  const path = usePath();
  const session = useCall('session', {}, { everyMs: 60_000 }).data;
  const status = useCall('status', {}, { everyMs: 2000 });
  const [pulled, setPulled] = useState<Pulled>();
  const [failures, setFailures] = useState<string[]>([]);
  const warn = (verb: string, { message, remedy = '' }: Failure): void =>
    setFailures((known) => [...new Set([...known, `"${verb}" failed. ${message} ${remedy}`])]);
  const main = useRef<HTMLElement>(null);
  const firstPath = useRef<string | undefined>(path);
  useEffect(() => {
    if (path === firstPath.current) return;
    firstPath.current = undefined;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);
  if (status.error?.code === 'bad-token') return <Locked />;
  const section = path === '/new-template' ? 'templates' : path.split('/')[1];
  const live = status.data?.runs.length ?? 0;
  return (
    <Session.Provider value={{ session, status, warn }}>
      <header class="top">
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width="26" height="26" />
          Squall
        </a>
        {session && (
          <span class="place">
            {session.place} · {session.region} · {session.policy.preset}
          </span>
        )}
        <ThemeChoice />
        <KillButton onPulled={setPulled} />
      </header>
      <nav class="side" aria-label="Sections">
        {SECTIONS.map(([name, title, icon]) => (
          <a key={name} href={`/${name}`} aria-current={name === section ? 'page' : undefined}>
            <Icon name={icon} />
            {title}
            {name === 'runs' && live > 0 && <span class="count">{live} live</span>}
          </a>
        ))}
      </nav>
      <main id="main" ref={main} tabIndex={-1}>
        <KillBanner pulled={pulled}>
          {failures.map((words) => (
            <div key={words} class="banner bad">
              <p>{words}</p>
              <button type="button" onClick={() => setFailures(failures.filter((other) => other !== words))}>
                Dismiss
              </button>
            </div>
          ))}
        </KillBanner>
        <div class="page" key={path}>
          {pageAt(path)}
        </div>
      </main>
    </Session.Provider>
  );
}
