// The table of decisions: searched, sorted, and shown a page at a time.
const { columns, rows, axes } = data.table;
const verdict = axes + 1;
const PAGE = 100;
const lower = (cell) => String(cell ?? "").toLowerCase();
const keys = columns.map((name) => lower(name).replace(/\s/g, "_"));
const numeric = columns.map((_, i) => rows.every((row) => typeof row[i] !== "string"));
let shown = PAGE;

// The ends of a range such as "[0.5, inf)", or a number twice. Of other text, NaN.
function ends(cell) {
  const texts = String(cell).match(/^\[(.+), (.+)\)$/)?.slice(1) ?? [cell, cell];
  return texts.map((text) => Number(String(text).replace("inf", "Infinity") || NaN));
}

function holds(cell, text) {
  const [low, high] = ends(cell);
  if (isNaN(text) || isNaN(low)) return lower(cell).includes(text);
  return low === +text || (low < +text && +text < high);
}

// "stock=3" looks in one column, a number among the states, and a word anywhere.
function test(term) {
  const [, name, value] = term.match(/^(.+?)=(.*)$/) ?? [];
  const column = keys.includes(name) ? keys.indexOf(name) : keys.findIndex((key) => name && key.includes(name));
  if (column >= 0) return (row) => !value || holds(row[column], value);
  return (row) => row.slice(0, isNaN(term) ? undefined : axes).some((cell) => holds(cell, term));
}

function cell(value, i) {
  const text = typeof value === "string" || i < axes ? String(value ?? "–") : figure(value);
  const made = element("td", { className: numeric[i] ? "number" : "" }, text);
  if (i === verdict) made.dataset.verdict = value;
  return made;
}

function show() {
  const typed = lower(byId("search").value).replaceAll("−", "-").replace(/\b\s*=\s*/g, "=");
  const tests = (typed.match(/\S+/g) ?? []).map(test);
  const wanted = byId("verdicts").value;
  const found = rows.filter((row) => (!wanted || row[verdict] === wanted) && tests.every((t) => t(row)));
  byId("rows").replaceChildren(...found.slice(0, shown).map((row) => element("tr", {}, ...row.map(cell))));
  byId("found").textContent = `${figure(found.length)} of ${counted(rows.length, "row")}`;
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

columns.forEach((name, i) => {
  const heading = element("th", { scope: "col", className: numeric[i] ? "number" : "" });
  heading.append(element("button", { onclick: () => sort(heading, i) }, name));
  byId("columns").append(heading);
});
byId("search").placeholder = `Search for a word, or ${keys[0]}=${ends(rows[0][0]).find(isFinite) ?? 0}`;
byId("search").oninput = byId("verdicts").onchange = () => { shown = PAGE; show(); };
byId("more").onclick = () => { shown += 5 * PAGE; show(); };
show();
