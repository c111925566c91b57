export const PAGE_STYLE = `
@page { margin: 16mm 14mm; @bottom-right { content: counter(page) " / " counter(pages); font: 8pt sans-serif; } }
* { box-sizing: border-box; }
body { max-width: 56rem; margin: 0 auto; padding: 2.5rem 1.25rem; color: #1b1f24; background: #fff;
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 1rem; font-size: 1.9em; line-height: 1.2; }
h2 { margin: 2rem 0 .5rem; padding-bottom: .25rem; border-bottom: 2px solid; font-size: 1.2em; break-after: avoid; }
h2 + p { break-after: avoid; }
h3 { margin: 0 0 .25rem; font-size: 1em; }
p, ol { margin: .5rem 0; }
.verdict { padding: .75rem 1rem; border: 1px solid; border-left-width: 6px; font-size: 1.1em; }
dl { display: grid; grid-template-columns: 9.5em minmax(0, 1fr); gap: .15rem 1rem; margin: .5rem 0; }
dd { margin: 0; }
dt, small, th { color: #50575f; }
small { display: block; font-size: .87em; }
code { font: .9em ui-monospace, monospace; }
article { padding: .75rem 0 .25rem; border-bottom: 1px solid #ccd1d6; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .35rem .75rem .35rem 0; border-bottom: 1px solid #ccd1d6; text-align: left; vertical-align: top; }
th { font-size: .87em; white-space: nowrap; }
.names { font-size: .87em; }
th:first-child { width: 46%; }
.count { padding-right: 1.5rem; text-align: right; white-space: nowrap; }
td { font-variant-numeric: tabular-nums; }
time span { white-space: nowrap; }
/* Stacked accents must not paint over the text beside them. */
td, dd, h3 { overflow: clip; }
tr, article, .checking { break-inside: avoid; }
@media screen and (max-width: 40rem) {
  dl { grid-template-columns: 6.5em minmax(0, 1fr); }
  thead { display: none; }
  tr { display: block; padding: .5rem 0; border-bottom: 1px solid #ccd1d6; }
  td, td.count { display: block; padding: 0; border: 0; text-align: left; }
  td[data-label]::before { content: attr(data-label); display: inline-block; width: 7.5em; color: #50575f; }
}
@media print { body { max-width: none; padding: 0; font-size: 9.5pt; } a { color: inherit; } }
`;

export const CUSTOMER_STYLE = `${PAGE_STYLE}
.categories { margin: 0; padding: 0; list-style: none; }
.categories li { display: flex; justify-content: space-between; gap: 1em; padding: .2em 0; overflow: clip;
  border-bottom: 1px solid #ccd1d6; break-inside: avoid; }
.categories span { flex: none; max-width: 50%; text-align: right; font-variant-numeric: tabular-nums; }
.dense { columns: 3 14em; column-gap: 1.8em; font-size: .82em; }
.dense li { gap: .5em; padding: 0; border-bottom-color: #e6e9ec; }
.kept th:first-child { width: 34%; }
.kept th:nth-child(2) { width: 14%; }
.searches th:first-child { width: 21%; }
.searches th:nth-child(2) { width: 10%; }
@media print {
  body { font-size: 9pt; line-height: 1.35; }
  h1 { margin-bottom: .5rem; }
  h2 { margin: 1rem 0 .25rem; }
  th, td { padding-block: .2em; }
  dl { row-gap: 0; }
  .dense { line-height: 1.22; }
  .verdict { padding-block: .5rem; }
  .checking p, .checking ol { margin-block: .25rem; font-size: .9em; }
}
`;
