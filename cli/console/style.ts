export const STYLE: string = `
:root {
  color-scheme: light dark;
  --page: light-dark(#fff, #14171c);
  --raised: light-dark(#f3f5f7, #1e232b);
  --ink: light-dark(#1b2027, #e4e8ee);
  --quiet: light-dark(#555e6a, #a2acb9);
  --rule: light-dark(#d5dae0, #363e4a);
  --link: light-dark(#0a55b8, #84b6ff);
}
.plain { --tone: var(--quiet); }
.good { --tone: light-dark(#14652f, #6fd490); }
.busy { --tone: var(--link); }
.warn { --tone: light-dark(#7d5000, #edc05c); }
.bad { --tone: light-dark(#ad1a1a, #ff9890); }
.plain, .good, .busy, .warn, .bad { --tint: color-mix(in srgb, var(--tone) 9%, var(--page)); }

* { box-sizing: border-box; }
body { max-width: 76rem; margin: 0 auto; padding: 0 1.5rem 3rem; background: var(--page); color: var(--ink); font: 14px/1.45 system-ui, sans-serif; overflow-wrap: break-word; }
.stale #view { opacity: .7; }
body:has(main) #trouble { position: fixed; inset: auto 0 0; z-index: 1; margin: 0; border: 2px solid var(--tone); font-weight: 600; text-align: center; }
header { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: center; gap: .5rem 1.5rem; padding: .8rem 0 .3rem; }
header strong { font-size: 1.1rem; }
form { display: flex; flex: 1; gap: .4rem; max-width: 30rem; margin-right: auto; }
input, button { padding: .35rem .7rem; border: 1px solid var(--quiet); border-radius: 4px; background: var(--page); color: inherit; font: inherit; }
input { flex: 1; min-width: 0; }
button { background: var(--raised); cursor: pointer; }
h1 { margin: .6rem 0; font-size: 1.3rem; outline: none; }
h2 { margin: 1.4rem 0 .4rem; font-size: 1.05rem; }
p { margin: .4rem 0; }
a { color: var(--link); }
a:focus-visible, .scrolling:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
small, dt, .quiet, .variables { color: var(--quiet); font-size: 12.5px; }
small, dt, p.notice span { display: block; }
.variables { margin: .2rem 0 0; padding-left: 1.2rem; }
time, code, .amount { white-space: nowrap; font-variant-numeric: tabular-nums; }
code, pre, svg .name { font: 13px/1.45 ui-monospace, 'DejaVu Sans Mono', monospace; }
pre { margin: .2rem 0 .5rem; padding: .35rem .6rem; border: 1px solid var(--rule); border-radius: 4px; background: var(--page); white-space: pre-wrap; user-select: all; }
dl { display: flex; flex-wrap: wrap; gap: .4rem 2rem; margin: .6rem 0; }
dl:empty { display: none; }
dl div { min-width: 0; }
dd { margin: 0; }
progress { width: 12rem; margin-right: .5rem; accent-color: var(--link); }

nav { display: flex; flex-wrap: wrap; align-items: baseline; gap: .4rem 1.2rem; margin: .7rem 0; }
.tabs { margin-top: 0; border-bottom: 1px solid var(--rule); }
.tabs a { padding: .4rem 0; text-decoration: none; }
.tabs a[aria-current=true] { box-shadow: 0 2px var(--ink); color: var(--ink); }
.tabs small { min-width: 0; margin-left: auto; }
.filter { gap: .4rem; }
.filter a { padding: .15rem .7rem; border: 1px solid var(--rule); border-radius: 1rem; text-decoration: none; }
.filter a[aria-current=true] { background: var(--ink); color: var(--page); }

.badge { padding: .1rem .5rem; border-radius: 4px; background: var(--tint); color: var(--tone); font-size: 12.5px; font-weight: 600; white-space: nowrap; }
.badges { display: inline-flex; flex-wrap: wrap; gap: .25rem; }
.notice { margin: .8rem 0; padding: .6rem .9rem; border-left: 4px solid var(--tone); background: var(--tint); }
.notice:empty { display: none; }
.notice .scrolling { margin-bottom: .6rem; }
.notice h2 { margin-top: 0; }
.standing, .standing ol { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem; margin: 0; padding: 0; list-style: none; }
.standing .badges { margin-right: 1rem; }
.standing .badge { font-size: 14px; }
.standing li { width: 5.5rem; border-bottom: 3px solid var(--rule); color: var(--tone); }
.standing li.good { border-color: var(--tone); }
.standing li[aria-current=step] { border-color: var(--ink); color: var(--ink); font-weight: 600; }

.scrolling { overflow: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
td { max-width: 26rem; }
th { background: var(--raised); color: var(--quiet); font-size: 12.5px; white-space: nowrap; }

summary { padding: .35rem 0; color: var(--link); cursor: pointer; }
.store { margin: .4rem 0; border: 1px solid var(--rule); border-radius: 6px; }
.store > details > summary { display: flex; flex-wrap: wrap; align-items: baseline; gap: .2rem .8rem; padding: .4rem .7rem; border-radius: 5px; background: var(--raised); color: inherit; }
.store > details > summary > :last-child { margin-left: auto; }
.store .name { min-width: 0; }
.store .name::before { content: '▸'; display: inline-block; width: 1rem; color: var(--quiet); }
.store > [open] > summary .name::before { content: '▾'; }
.store details details summary, .store details > small { padding: .3rem .7rem; border-top: 1px solid var(--rule); }
.rows { margin: 0; padding: 0; list-style: none; }
.rows li { display: grid; grid-template-columns: minmax(0, 1fr) 8.5rem 10rem 11rem; gap: 0 .8rem; padding: .3rem .7rem; border-top: 1px solid var(--rule); }

svg { display: block; }
svg text { fill: var(--quiet); font-size: 12.5px; }
svg g text { fill: var(--tone); }
svg g .name { fill: var(--ink); }
svg rect { fill: var(--tint); stroke: var(--tone); }
svg path { fill: none; stroke: var(--quiet); }
svg .folded { stroke: var(--rule); }

@media (max-width: 46rem) {
  body { padding: 0 .8rem 2rem; }
  form { order: 1; flex-basis: 100%; max-width: none; }
  input { font-size: 16px; }
  h1 { font-size: 1.05rem; }
  .tabs small { flex-basis: 100%; padding-bottom: .3rem; }
  .standing ol { flex-basis: 100%; flex-wrap: nowrap; font-size: 12.5px; }
  .standing li { flex: 1; width: auto; }
  dl { gap: .4rem 1.2rem; }
  thead { display: none; }
  table, tbody, tr, td { display: block; max-width: none; }
  tr { padding: .45rem 0; border-bottom: 1px solid var(--rule); }
  td { position: relative; padding: .1rem 0 .1rem 5.6rem; border: 0; }
  td::before { content: attr(data-label); position: absolute; left: 0; color: var(--quiet); font-size: 12.5px; }
  td:first-child { padding-left: 0; font-weight: 600; }
  td:first-child::before, td:empty, .rows li > :empty { display: none; }
  progress { display: block; width: 100%; margin-bottom: .2rem; }
  .amount { white-space: normal; }
  .rows li { grid-template-columns: auto minmax(0, 1fr) auto; gap: .15rem .6rem; }
  .rows li > :first-child { grid-column: 1 / -1; }
  .rows li > :last-child { font-size: 12.5px; }
  .rows li > :last-child small { display: none; }
}
`;
