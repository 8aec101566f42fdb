// The policy and its values over two axes, at each moment of training that was kept.
// A frame has, for each point, a flat list of (action, value, returns), the greedy action first.
const { actions, count, marks, moments, scores, verdicts, views } = data.map;
const basis = (returns) => (data.map.counted ? ` (${counted(returns, "return")})` : "");
const COLOURS = ["#6fa3d6", "#efb54f", "#7cc096", "#e48a86", "#ab95d6", "#bba37f", "#68c3ca", "#aab4be"];
const GROUND = { wall: ["#4a5560", ""], goal: ["#2e9470", "★"], pit: ["#b5483f", "✕"] };
const colour = (action) =>
  count <= COLOURS.length ? COLOURS[action] : `hsl(${215 - (190 * action) / (count - 1)},55%,62%)`;
const charts = [byId("action-map"), byId("value-map")];
let view = views[0];
let chosen = null; // The point in the readout.
let held = false; // Whether a click has fixed it there.
let zoom = {}; // The ranges of x and y, which both maps share.

const moment = () => byId("moment").valueAsNumber;
const listed = (point) => view.frames[moment()][point] ?? []; // The last line may be short.
// Snapshots keep too little for a verdict, so only the last moment has any.
const verdict = (point) =>
  moment() === moments.length - 1 && listed(point).length ? verdicts[view.verdicts[point]] : undefined;
// Only a sure square has its action's full colour.
const SHADES = [[1, "full colour: sure"], [0.55, "faded: no basis for a verdict"], [0.25, "pale: unsure"]];
const shade = (point) => ({ sure: 0, "too close to call": 2, "hardly tried": 2 })[verdict(point)] ?? 1;
const faded = (c, share) => c.startsWith("#")
  ? c + Math.round(255 * share).toString(16) : c.replace("hsl", "hsla").replace(")", `,${share})`);
const place = (point) => [point % view.x.ticks.length, Math.floor(point / view.x.ticks.length)];
const table = (entry) => view.y.ticks.map((_, row) => view.x.ticks.map((_, i) => entry(row * view.x.ticks.length + i)));

function describe(point) {
  const { x, y, states, downwards } = view;
  const [across, up] = place(point).map((i, k) => `${[x, y][k].name} = ${[x, y][k].labels?.[i] ?? figure([x, y][k].ticks[i])}`);
  const parts = !downwards ? [across, y.name && up] : x.name ? [up, across] : [];
  const number = states?.[point] === undefined ? "" : `${view.axis} = ${states[point]}`;
  return [...parts, view.held, number].filter(Boolean).join(", ");
}

function choose(point) {
  chosen = point;
  const known = listed(point);
  const items = [];
  for (let i = 0; i < known.length; i += 3) {
    items.push(keyItem("", `${actions[known[i]]}: ${figure(known[i + 1])}${basis(known[i + 2])}`));
  }
  const action = known.length ? actions[known[0]] : (view.ground[point] ?? "nothing was tried here");
  const judged = element("span", {}, verdict(point) ? ` (${verdict(point)})` : "");
  judged.dataset.verdict = verdict(point) ?? "";
  byId("readout").replaceChildren(
    `${describe(point)}: `, element("b", {}, action), judged,
    element("ul", { className: "key" }, ...items),
    held ? element("button", { onclick: () => hold(point, false) }, "Let go of this state")
      : element("span", { className: "note" }, "Click to hold this state."),
  );
}

// A ring on each start, and a frame around the point that is held.
function shapes() {
  const around = (point, reach, shape) => {
    const [[x0, x1], [y0, y1]] = [view.x, view.y].map(({ ticks }, k) =>
      [-reach, reach].map((side) => ticks[place(point)[k]] + side * (ticks[1] - ticks[0] || 1)));
    return { x0, x1, y0, y1, ...shape };
  };
  return [
    ...view.starts.map((point) => around(point, 0.45, { type: "circle", line: { color: "#1f2933", width: 1.5 } })),
    ...(held ? [around(chosen, 0.5, { type: "rect", line: { color: "#1f2933", width: 3 } })] : []),
  ];
}

function hold(point, holding) {
  held = holding;
  choose(point);
  for (const chart of charts) Plotly.relayout(chart, { shapes: shapes() });
}

// A colour for each whole number from 0.
function stepped(colours) {
  const colorscale = colours.flatMap((c, i) => [[i / colours.length, c], [(i + 1) / colours.length, c]]);
  return { colorscale, zmin: -0.5, zmax: colours.length - 0.5, showscale: false };
}

// Text in the squares, as large as fits them; none if it would be too small to read.
function lettered(text, height, margin) {
  const texts = table(text);
  const longest = texts.flat().reduce((most, each) => Math.max(most, each.length), 1);
  const across = (charts[0].clientWidth - margin) / view.x.ticks.length / (0.62 * longest + 0.3);
  const size = Math.floor(Math.min(16, across, (height - 60) / view.y.ticks.length / 1.1));
  return size >= 8 && { text: texts.map((row) => row.map(plain)), texttemplate: "%{text}", textfont: { size } };
}

function show() {
  const { x, y, ground, downwards } = view;
  const height = Math.min(400, 80 + 48 * y.ticks.length);
  const best = (point) => listed(point)[0];
  const used = [...new Set(table(best).flat())].filter((a) => a !== undefined).sort((a, b) => a - b);
  const gap = Math.max(x.ticks.length, y.ticks.length) <= 25 ? 1 : 0;
  const layer = (z, more) => ({ type: "heatmap", x: x.ticks, y: y.ticks, z: table(z), xgap: gap, ygap: gap, hoverinfo: "none", ...more });
  const kinds = Object.keys(GROUND);
  const floor = layer((point) => (ground[point] ? kinds.indexOf(ground[point]) : null), {
    ...stepped(kinds.map((kind) => GROUND[kind][0])), ...lettered((point) => GROUND[ground[point]]?.[1] ?? "", height, 115),
  });
  // Where there is no room for a question mark, the letter alone stays.
  const letter = (point) => marks[best(point)] ?? "";
  const queried = lettered((point) => letter(point) + (shade(point) === 2 ? "?" : ""), height, 75);
  const choices = layer((point) => (best(point) === undefined ? null : SHADES.length * used.indexOf(best(point)) + shade(point)), {
    ...stepped(used.length ? used.flatMap((a) => SHADES.map(([share]) => faded(colour(a), share))) : ["white"]),
    ...(queried || lettered(letter, height, 75)),
  });
  if (choices.textfont) choices.textfont.color = "#1f2933";
  // One scale for every moment, so that a colour keeps its meaning as the slider moves.
  const last = view.frames.at(-1).filter((entry) => entry.length).map((entry) => entry[1]);
  const [zmin, zmax] = [Math.min(...last), Math.max(...last)];
  const places = Math.max(0, Math.min(8, 1 - Math.floor(Math.log10(zmax - zmin || Math.abs(zmax) || 1)))) || 0;
  const values = layer((point) => listed(point)[1] ?? null, {
    zmin, zmax, colorscale: [[0, "#f5f0d8"], [0.5, "#7fbfb4"], [1, "#25508a"]],
    colorbar: { thickness: 10, outlinewidth: 0, xpad: 4, nticks: y.ticks.length > 2 ? 6 : 3 },
    ...lettered((point) => (listed(point).length ? figure(+listed(point)[1].toFixed(places)) : ""), height, 115),
  });
  const ruler = ({ name, ticks, labels, discrete }, range, autorange = true) => axis(name, {
    showgrid: false, visible: name !== "", ...(range ? { range: [...range] } : { autorange }),
    ...(discrete && ticks.length <= 12 && { tickvals: ticks, ticktext: labels?.map(plain) }),
  });
  [choices, values].forEach((trace, i) => {
    charts[i].style.height = `${height}px`;
    draw(charts[i], [trace, floor], {
      height, shapes: shapes(), xaxis: ruler(x, zoom.x), yaxis: ruler(y, zoom.y, downwards ? "reversed" : true),
    });
  });
  const named = (a) => (actions[a].startsWith(marks[a] ?? "") ? actions[a] : `${marks[a]} ${actions[a]}`);
  byId("actions").replaceChildren(
    ...used.slice(0, 30).map((a) => keyItem(colour(a), named(a))),
    ...(view.starts.length ? [keyItem("", "◯ start")] : []),
    ...[...new Set(Object.values(ground))].map((kind) => keyItem(GROUND[kind][0], `${GROUND[kind][1]} ${kind}`)),
  );
  const shades = table((point) => listed(point).length && shade(point) + 1).flat();
  byId("shades").replaceChildren(...SHADES.flatMap(([share, meaning], i) => {
    const words = i === 1 && moment() < moments.length - 1 ? "faded: not judged at this moment" : meaning;
    return shades.includes(i + 1) ? [keyItem(faded("#7b8794", share), words + (i === 2 && queried ? ", with a ?" : ""))] : [];
  }));
  const score = scores[moment()] === null ? "" : `, scoring ${figure(+scores[moment()].toPrecision(4))}`;
  byId("when").textContent = byId("moment").ariaValueText = `After ${moments[moment()]}${score}`;
  if (chosen !== null) choose(chosen);
}

const nearest = ({ ticks }, i) => Math.max(0, Math.min(ticks.length - 1, i));
const pointAt = (column, row) => nearest(view.x, column) + view.x.ticks.length * nearest(view.y, row);

byId("maps").onkeydown = (event) => {
  const up = view.downwards ? -1 : 1;
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, up], ArrowDown: [0, -up] }[event.key];
  if (event.key === "Escape" && held) hold(chosen, false);
  if (!move) return;
  event.preventDefault();
  hold(chosen === null ? (view.starts[0] ?? 0) : pointAt(...place(chosen).map((i, k) => i + move[k])), true);
  byId("atlas").scrollIntoView({ block: "nearest" });
};
byId("view").onchange = () => {
  const [before, at] = [view, place(chosen)];
  view = views[byId("view").selectedIndex];
  if (chosen !== null) chosen = pointAt(...at);
  if (before.x.name !== view.x.name || before.y.name !== view.y.name) zoom = {};
  show();
};
byId("moment").oninput = onresize = show;
show();
for (const chart of charts) {
  const pointOf = ({ points: [{ pointIndex: [row, column] }] }) => pointAt(column, row);
  chart.on("plotly_hover", (event) => held || choose(pointOf(event)));
  chart.on("plotly_click", (event) => hold(pointOf(event), true));
  chart.on("plotly_relayout", (change) => {
    if (!Object.keys(change).some((key) => key.includes("range"))) return;
    const range = ({ autorange, range }) => (autorange ? null : [...range]);
    zoom = { x: range(chart.layout.xaxis), y: range(chart.layout.yaxis) };
    show();
  });
}
