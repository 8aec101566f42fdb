// The table of decisions: searched, sorted, and shown a page at a time.
// `state` lists the columns that say where a row is; `spreads` has a scale for those that hold points.
// `corners` are the least and the greatest state, and `endings` those in which an episode is over.
const { columns, rows, state, spreads, corners, endings, total } = data.decisions;
const [action, verdict] = ["best action", "verdict"].map((name) => columns.lastIndexOf(name));
const [PAGE, NEAREST] = [100, 10];
const lower = (text) => String(text ?? "").toLowerCase().replaceAll("−", "-");
const wordsOf = (cell) => lower(cell).split(/[\s,()]+/);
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
    return wordsOf(row[column]).some((word) => (isNaN(text) ? word.startsWith(text) : word === text)) ? 0 : Infinity;
  }
  if (low === +text || (low < +text && +text < high)) return 0;
  return spreads[column] ? Math.abs(low - text) / spreads[column] : Infinity;
}

const CONNECTORS = ["vs", "vs.", "v", "versus", "against", "and", "on", "is", "of", "with"];
const anywhere = [action, verdict, ...state];
const vocabulary = [...new Set([...rows, ...endings].flatMap((row) => anywhere.flatMap((i) => wordsOf(row[i]))))];
const isWord = (text) => vocabulary.some((word) => word.startsWith(text));
const bounds = Object.fromEntries(state.map((i) => {
  const numbers = [...rows, ...corners].flatMap((row) => ends(row[i]));
  const both = [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b)));
  return [i, corners.length ? both : [NaN, NaN]];
}));
const outside = (column, text) => +text < bounds[column]?.[0] || +text > bounds[column]?.[1];

// Different columns for some numbers, as nearly in order as their bounds allow.
function placed([number, ...rest], free) {
  if (number === undefined) return [];
  for (const column of free.filter((i) => !outside(i, number))) {
    const others = placed(rest, free.filter((i) => i !== column));
    if (others) return [column, ...others];
  }
}

// What was typed, as a list of [columns to look in, text]. A column's name, or a part of it, takes
// the value after it. Bare numbers fill the state's other columns. A word is looked for in the best
// action, the verdict and the state.
function parse(typed) {
  const names = columns.map(lower);
  let text = lower(typed);
  for (const i of [...names.keys()].sort((a, b) => names[b].length - names[a].length)) {
    const name = RegExp(`(?<![^\\s,;(])${names[i].replace(/[^\w\s]/g, "\\$&")}(?=\\s*[=:]|\\s+[-.\\d])`, "g");
    text = text.replace(name, `\0${i}`);
  }
  const tokens = (text.match(/[=:]+|[^\s,;=:()[\]]+/g) ?? []).filter((token) => !CONNECTORS.includes(token) || vocabulary.includes(token));
  const [terms, numbers] = [[], []];
  while (tokens.length) {
    const token = tokens.shift();
    const assigns = /^[=:]/.test(tokens[0] ?? "") && tokens.shift();
    const named = (i) => (assigns ? names[i].includes(token) : names[i].split(/[\s_.]+/).some((word) => word.startsWith(token)));
    const column = token.startsWith("\0") ? +token.slice(1)
      : assigns || (isNaN(token) && !isWord(token)) ? [...state, ...names.keys()].find(named) : undefined;
    if (column === undefined) isNaN(token) ? terms.push([anywhere, token]) : numbers.push(token);
    // Of a name's several words, the last takes the value.
    else if (tokens.length && (assigns || !isNaN(tokens[0]) || isWord(tokens[0]))) terms.push([[column], tokens.shift()]);
  }
  const free = state.filter((i) => !terms.some(([where]) => where.length === 1 && where[0] === i));
  const places = (numbers.length <= free.length && free.length <= 8 && placed(numbers, free)) || free;
  numbers.forEach((number, k) => terms.push([numbers.length > 1 ? places.slice(k, k + 1) : free, number]));
  return terms;
}

// Why no row was found: a typing mistake, the end of an episode, or a state that was never met.
function excuse(terms, far) {
  const help = `Type a state, such as “${example}”; an action, such as “${rows[0][action]}”; or a verdict.`;
  if (endings.some((row) => far(row) === 0)) return "The episode is over in that state, so there is nothing to decide.";
  if (terms.some(([where]) => !where.length)) return `That is too many numbers. ${help}`;
  for (const [where, text] of terms) {
    if (isNaN(text) && !isWord(text)) return `Nothing matches “${text}”. ${help}`;
    if (where.every((i) => outside(i, text))) {
      return `There is no such state: ${where.map((i) => `${columns[i]} runs from ${bounds[i].map(figure).join(" to ")}`).join(", ")}.`;
    }
  }
  if (rows.length < total) return "None of the most visited rows matches.";
  return terms.every(([where]) => where.every((i) => state.includes(i)))
    ? "The agent has never had to decide in that state." : "No row has all of that.";
}

function cell(value, i) {
  const made = element("td", {}, typeof value === "string" ? value : figure(value));
  made.dataset.label = columns[i];
  if (data.board && i === state[0]) made.replaceChildren(element("span", { className: "position" }, value.replaceAll("/", "\n").replaceAll(".", "·").replaceAll("*", "★")));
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
    : excuse(terms, far);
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

const example = state.slice(data.board ? 1 : 0, 2).map((i) => `${columns[i]} = ${ends(rows[0][i]).find(isFinite) ?? rows[0][i]}`).join(", ");
columns.forEach((name, i) => {
  const heading = element("th", { scope: "col" });
  heading.append(element("button", { onclick: () => sort(heading, i) }, name));
  byId("columns").append(heading);
});
byId("search").placeholder = `Search, such as ${example}`;
byId("search").oninput = () => { shown = PAGE; show(); };
byId("more").onclick = () => { shown += 5 * PAGE; show(); };
show();
