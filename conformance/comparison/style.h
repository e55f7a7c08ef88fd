#pragma once

#include <string_view>

namespace eleventh::conformance::comparison {

// A difference is blue: red and green would be grades. On a narrow screen each row becomes a card.
inline constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --ink: #1d2430; --soft: #5d6878; --line: #dfe3ea; --paper: #fff;
  --shade: #f4f6f9; --accent: #1c54b2; --tint: #e2ecfc }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e7eaf0; --soft: #9aa5b5; --line: #333b48; --paper: #161b22; --shade: #1f2630;
    --accent: #9cc0ff; --tint: #21375c }
}
* { box-sizing: border-box }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem;
  color: var(--ink); background: var(--paper); overflow-wrap: break-word }
h1 { font-size: 1.6rem; line-height: 1.25 } h2 { font-size: 1.2rem; margin-top: 2.5rem }
h3 { font-size: 1rem; margin: 0 } p, dd { max-width: 50rem } a { color: var(--accent) }
small, .absent, .not-judged { color: var(--soft) } nav a { margin-right: 1rem }
code, pre, .trace td { font: 13px/1.45 ui-monospace, monospace }
pre { background: var(--shade); padding: .75rem; margin: .5rem 0; overflow-x: auto; border-radius: 6px }
button { font: inherit; color: var(--accent); background: var(--tint); border: 0; border-radius: 4px;
  padding: .15rem .5rem; cursor: pointer }
.not-judged button { color: inherit; background: none; text-decoration: underline dotted; padding: 0 }
.highlights { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 30rem), 1fr)); gap: 1rem;
  align-items: start }
article { border: 1px solid var(--line); border-radius: 8px; padding: 1rem; min-width: 0 }
article p { margin: .5rem 0 } summary { cursor: pointer; color: var(--accent) }
table { border-collapse: collapse; width: 100% }
.rules th, .rules td { border-bottom: 1px solid var(--line); padding: .4rem; font-size: 14px }
.rules td { text-align: center; width: 5.6rem } .rules tbody th { text-align: left; font-weight: 400 }
.rules thead th { position: sticky; top: 0; background: var(--paper); vertical-align: bottom; line-height: 1.2 }
.rules thead small { display: block; font-weight: 400 }
.rules tbody tr:hover, .rules tr:target { background: var(--shade) } tr { scroll-margin-top: 5rem }
[popover] { width: min(56rem, 100vw - 1rem); max-height: 90vh; padding: 1rem; color: inherit;
  background: var(--paper); border: 1px solid var(--line); border-radius: 8px }
[popover] pre { white-space: pre-wrap }
[popover]::backdrop { background: #0008 } [popover] > button { float: right; margin-left: 1rem }
.trace { table-layout: fixed } .trace th { text-align: left }
.trace td { white-space: pre-wrap; vertical-align: top } .trace td, .trace th { padding: 0 .4rem }
.trace .differs { background: var(--tint) } dt { font-weight: 600; margin-top: .75rem } dd { margin: 0 }
@media (max-width: 62rem) {
  .rules thead { display: none } .rules, .rules tbody { display: block }
  .rules tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(6.5rem, 1fr)); padding: .5rem 0;
    border-bottom: 1px solid var(--line) }
  .rules th, .rules td { border: 0; width: auto; text-align: left; padding: .2rem 0 }
  .rules th { grid-column: 1 / -1 }
  .rules td::before { content: attr(data-subject); display: block; font-size: 12px; color: var(--soft) }
}
)css";

}  // namespace eleventh::conformance::comparison
