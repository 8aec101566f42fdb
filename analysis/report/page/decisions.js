// The table of decisions: searched, sorted, and shown a page at a time.
// `state` lists the columns that say where a row is; `spreads` has a scale for those that hold points.
const { columns, rows, state, spreads } = data.decisions;
const [action, verdict] = ["best action", "verdict"].map((name) => columns.lastIndexOf(name));
const [PAGE, NEAREST] = [100, 10];
const lower = (text) => String(text ?? "").toLowerCase().replaceAll("−", "-");
let shown = PAGE;

// The ends of a range such as "[0.5, inf)", or a number twice. Of other text, NaN.
function ends(cell) {
  const texts = String(cell).match(/^\[(.+), (.+)\)$/)?.slice(1) ?? [cell, cell];
  return texts.map((text) => Number(String(text).replace("inf", "Infinity") || NaN));
}

// How far a cell is from a word or a number: 0 if it holds it, and Infinity if it is not near.
function distance(row, column, text) {
  const [low, high] = ends(row[column]);
  if (isNaN(text) || isNaN(low)) {
    const words = lower(row[column]).split(/[\s,()]+/);
    return words.some((word) => (isNaN(text) ? word.startsWith(text) : word === text)) ? 0 : Infinity;
  }
  if (low === +text || (low < +text && +text < high)) return 0;
  return spreads[column] ? Math.abs(low - text) / spreads[column] : Infinity;
}

// What was typed, as a list of [columns to look in, text]. A column's name, or a part of it, takes
// the value after it. Bare numbers fill the state's other columns in order. A word is looked for in
// the best action, the verdict and the state.
function parse(typed) {
  const names = columns.map(lower);
  let text = lower(typed);
  for (const i of [...names.keys()].sort((a, b) => names[b].length - names[a].length)) {
    const name = RegExp(`(?<![^\\s,;(])${names[i].replace(/[^\w\s]/g, "\\$&")}(\\s*[=:]+\\s*|\\s+(?=[-.\\d]))`, "g");
    text = text.replace(name, `\0${i}=`);
  }
  const terms = [];
  const numbers = [];
  for (const token of text.replace(/\s*=\s*/g, "=").match(/[^\s,;()[\]]+/g) ?? []) {
    const [, name, value] = token.match(/^(.+?)=(.*)$/) ?? [];
    const column = name?.startsWith("\0") ? +name.slice(1) : names.findIndex((each) => name && each.includes(name));
    if (column >= 0) terms.push([[column], value]);
    else if (!isNaN(token)) numbers.push(token);
    else if (!["vs", "vs.", "v", "against", "and", "on"].includes(token)) terms.push([[action, verdict, ...state], token]);
  }
  const free = state.filter((i) => !terms.some(([where]) => where.length === 1 && where[0] === i));
  numbers.forEach((number, k) => terms.push([numbers.length > 1 ? free.slice(k, k + 1) : free, number]));
  return terms.filter(([, value]) => value);
}

function cell(value, i) {
  const made = element("td", {}, typeof value === "string" ? value : figure(value));
  made.dataset.label = columns[i];
  if (i === verdict) made.dataset.verdict = value;
  return made;
}

function show() {
  const terms = parse(byId("search").value);
  const far = (row) =>
    terms.reduce((sum, [where, text]) => sum + Math.min(...where.map((i) => distance(row, i, text))), 0);
  const near = rows.map((row) => [far(row), row]).filter(([how]) => how < Infinity);
  const exact = near.filter(([how]) => how === 0);
  const found = exact.length ? exact : near.sort(([a], [b]) => a - b).slice(0, NEAREST);
  byId("rows").replaceChildren(...found.slice(0, shown).map(([, row]) => element("tr", {}, ...row.map(cell))));
  byId("found").textContent =
    exact.length ? `${figure(found.length)} of ${counted(rows.length, "row")}`
    : found.length ? `No row is exactly there. The nearest ${figure(found.length)}:`
    : `Nothing matches. Type a state, such as “${example}”; an action, such as “${rows[0][action]}”; or a verdict.`;
  byId("more").hidden = found.length <= shown;
}

function sort(heading, i) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const words = new Intl.Collator("en", { numeric: true }).compare;
  const order = (a, b) => ends(a)[0] - ends(b)[0] || words(a, b);
  rows.sort((a, b) => (a[i] === null) - (b[i] === null) || sign * order(a[i], b[i]));
  for (const other of byId("columns").children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  show();
}

const example = state.slice(0, 2).map((i) => `${columns[i]} = ${ends(rows[0][i]).find(isFinite) ?? 0}`).join(", ");
columns.forEach((name, i) => {
  const heading = element("th", { scope: "col" });
  heading.append(element("button", { onclick: () => sort(heading, i) }, name));
  byId("columns").append(heading);
});
byId("search").placeholder = `Search, such as ${example}`;
byId("search").oninput = () => { shown = PAGE; show(); };
byId("more").onclick = () => { shown += 5 * PAGE; show(); };
show();
