// The policy and its values over two axes, at each moment of training that was kept.
// A frame has, for each point, a flat list of (action, value, returns), the greedy action first.
const { actions, count, marks, episodes, returns, views } = data.map;
const COLOURS = ["#8fb8de", "#f2c879", "#9ccfae", "#e9a3a0", "#bfaede", "#c9b79c", "#8fd3d8", "#c5ccd3"];
const GROUND = { wall: ["#4a5560", ""], goal: ["#2e9470", "★"], pit: ["#b5483f", "✕"] };
const colour = (action) =>
  count <= COLOURS.length ? COLOURS[action] : `hsl(${215 - (190 * action) / (count - 1)},55%,70%)`;
const [actionMap, valueMap] = [byId("action-map"), byId("value-map")];
const view = () => ({ ends: {}, ...views[byId("view").selectedIndex] });
// The last line of a view may be short.
const listed = (point) => view().frames[byId("moment").value][point] ?? [];
let chosen = null;

function table(entry) {
  const { x, y } = view();
  return y.ticks.map((_, row) => x.ticks.map((_, column) => entry(row * x.ticks.length + column)));
}

function place(point) {
  const { x, y, states, label } = view();
  const at = [[y, Math.floor(point / x.ticks.length)], [x, point % x.ticks.length]];
  const parts = at.map(([ruler, i]) => `${ruler.name} = ${figure(ruler.ticks[i])}`);
  if (!states) return y.name ? parts.reverse().join(", ") : parts[1];
  return point < states.length ? `${label} = ${states[point]}${x.name && ` (${parts.join(", ")})`}` : "";
}

function lines(point) {
  const { ends } = view();
  const known = listed(point);
  const each = [];
  for (let i = 0; i < known.length; i += 3) {
    each.push(`${actions[known[i]]}: ${figure(known[i + 1])} (${counted(known[i + 2], "return")})`);
  }
  return [place(point), ...(each.length ? each : [ends[point] ?? "Nothing was tried here."])];
}

function choose(point) {
  chosen = point;
  const [where, best, ...others] = lines(point);
  const items = [element("b", {}, best), ...others].map((line) => element("li", {}, line));
  byId("readout").replaceChildren(where, element("ul", { className: "key" }, ...items));
}

function shapes() {
  const { x, y } = view();
  const span = (ticks, i) => [-0.5, 0.5].map((side) => ticks[i] + side * (ticks[1] - ticks[0] || 1));
  if (chosen === null) return [];
  const [x0, x1] = span(x.ticks, chosen % x.ticks.length);
  const [y0, y1] = span(y.ticks, Math.floor(chosen / x.ticks.length));
  return [{ type: "rect", x0, x1, y0, y1, line: { color: "#1f2933", width: 2 } }];
}

function show() {
  const { x, y, ends, held, states } = view();
  const moment = byId("moment").value;
  const known = table(listed).flat();
  const used = [...new Set(known.map((entry) => entry[0]))].filter((a) => a !== undefined).sort((a, b) => a - b);
  const roomy = x.ticks.length <= actionMap.clientWidth / 16 && y.ticks.length <= 25;
  const gap = roomy ? 1 : 0;
  const heat = { type: "heatmap", x: x.ticks, y: y.ticks, xgap: gap, ygap: gap, hoverinfo: "text" };
  heat.hovertext = table((point) => lines(point).map(plain).join("<br>"));
  const wide = x.ticks.length <= actionMap.clientWidth / 56;
  const letters = (text, size = wide ? 18 : 12) =>
    roomy && { text: table((point) => plain(text(point))), texttemplate: "%{text}", textfont: { size } };
  const walls = {
    ...heat, z: table((point) => (ends[point] ? Object.keys(GROUND).indexOf(ends[point]) : null)),
    ...stepped(Object.values(GROUND).map(([shade]) => shade)), hoverongaps: false,
    ...letters((point) => GROUND[ends[point]]?.[1] ?? ""),
  };
  const choices = {
    ...heat, z: table((point) => (known[point].length ? used.indexOf(known[point][0]) : null)),
    ...stepped(used.length ? used.map(colour) : ["white"]), ...letters((point) => marks[known[point][0]] ?? ""),
  };
  // One scale for every moment, so that a colour keeps its meaning as the slider moves.
  const last = view().frames.at(-1).filter((entry) => entry.length).map((entry) => entry[1]);
  const values = {
    ...heat, z: table((point) => known[point][1] ?? null), zmin: Math.min(...last), zmax: Math.max(...last),
    colorscale: [[0, "#f5f0d8"], [0.5, "#7fbfb4"], [1, "#25508a"]],
    ...(wide && letters((point) => (known[point].length ? figure(+known[point][1].toPrecision(3)) : ""), 11)),
    colorbar: { thickness: 10, outlinewidth: 0, xpad: 4, nticks: y.ticks.length > 2 ? 6 : 3 },
  };
  const ruler = ({ name, ticks, discrete }, more) =>
    axis(name, { showgrid: false, visible: name !== "", ...(discrete && ticks.length <= 12 && { tickvals: ticks }), ...more });
  for (const [chart, trace] of [[actionMap, choices], [valueMap, values]]) {
    const height = Math.min(380, 80 + 44 * y.ticks.length);
    chart.style.height = `${height}px`;
    draw(chart, Object.keys(ends).length ? [trace, walls] : [trace], {
      height, shapes: shapes(), xaxis: ruler(x), yaxis: ruler(y, states && { autorange: "reversed" }),
    });
  }
  const key = (a) => element("li", {}, swatch(colour(a)), actions[a].startsWith(marks[a] ?? "") ? actions[a] : `${marks[a]} ${actions[a]}`);
  byId("actions").replaceChildren(...used.slice(0, 30).map(key));
  byId("held").textContent = view().label.includes(held) ? "" : `The other axes are held at ${held}.`;
  const score = returns[moment] === null ? "" : `: greedy return ${figure(returns[moment])}`;
  byId("when").textContent = byId("moment").ariaValueText = `After ${counted(episodes[moment], "episode")}${score}`;
  if (chosen !== null) choose(chosen);
}

// A colour for each whole number from 0.
function stepped(colours) {
  const colorscale = colours.flatMap((c, i) => [[i / colours.length, c], [(i + 1) / colours.length, c]]);
  return { colorscale, zmin: -0.5, zmax: colours.length - 0.5, showscale: false };
}

function step(event) {
  const { x, y, states } = view();
  const up = states ? -1 : 1;
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, up], ArrowDown: [0, -up] }[event.key];
  if (!move) return;
  event.preventDefault();
  const within = (i, { ticks }) => Math.max(0, Math.min(ticks.length - 1, i));
  const width = x.ticks.length;
  const next = within((chosen % width) + move[0], x) + width * within(Math.floor(chosen / width) + move[1], y);
  choose(chosen === null ? 0 : next);
  for (const chart of [actionMap, valueMap]) Plotly.relayout(chart, { shapes: shapes() });
}

show();
byId("moment").oninput = show;
byId("view").onchange = () => { chosen = null; byId("readout").textContent = ""; show(); };
byId("maps").onkeydown = step;
for (const chart of [actionMap, valueMap]) {
  const point = ({ points: [{ pointIndex: [row, column] }] }) => choose(row * view().x.ticks.length + column);
  chart.on("plotly_hover", point);
  chart.on("plotly_click", point);
}
