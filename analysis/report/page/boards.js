// A study's charts, of the variants that are switched on.
const DASHES = ["solid", "dash", "dot", "dashdot"];
const colour = (number) => LINE_COLOURS[number % LINE_COLOURS.length];
const switches = [...document.querySelectorAll("fieldset input")];
const off = new Set();

function scores(chart, board, rows) {
  const traces = rows.flatMap((row, y) => {
    const seeds = row.scores ?? [];
    const color = colour(row.number);
    const [array, arrayminus] = [[row.iqm_high - row.iqm], [row.iqm - row.iqm_low]];
    return [
      { x: seeds, y: seeds.map(() => y + 0.25), mode: "markers", marker: { color, size: 5, opacity: 0.45 },
        hovertext: seeds.map((score) => `One seed: ${figure(score)}`), hoverinfo: "text" },
      { x: [row.iqm], y: [y], mode: "markers", marker: { color, size: 11 },
        error_x: { array, arrayminus, color, width: 0, thickness: 3, visible: row.iqm_low !== null },
        hovertext: `${plain(row.method)}<br>${figure(row.iqm)}`, hoverinfo: "text" },
    ];
  });
  const room = Math.floor(chart.clientWidth / 26);
  const fitted = (name) => (name.length > room ? `…${name.slice(1 - room)}` : name);
  const ticktext = rows.map((row) => plain(`${row.rank}. ${fitted(row.method)}`));
  const height = 90 + 34 * Math.max(rows.length, 1);
  chart.style.height = `${height}px`;
  draw(chart, traces, {
    height,
    xaxis: axis(board.measure),
    yaxis: axis("", { tickvals: [...rows.keys()], ticktext, range: [rows.length - 0.4, -0.8] }),
    shapes: (board.thresholds ?? []).map((value) => level(value, undefined, true)),
  });
}

function curves(chart, board, rows) {
  const kind = chart.dataset.chart;
  const unit = kind === "greedy" || board.by_steps ? "Steps" : "Episodes";
  const traces = rows.filter((row) => row[kind]).flatMap(({ method, number, [kind]: curve }) => {
    const texts = curve.x.map((x, i) => `${plain(method)}<br>${unit} ${figure(x)}: ${figure(curve.y[i])}`);
    const dash = DASHES[Math.floor(number / LINE_COLOURS.length) % DASHES.length];
    return banded(curve, colour(number), texts, { dash, shape: kind === "greedy" ? "hv" : "linear" });
  });
  draw(chart, traces, { xaxis: axis(unit), yaxis: axis(board.measure) });
}

function show() {
  data.boards.forEach((board, i) => {
    const rows = board.rows.filter((row) => row.runs && !off.has(row.number));
    for (const chart of byId(`board-${i}`).querySelectorAll(".chart")) {
      (chart.dataset.chart === "scores" ? scores : curves)(chart, board, rows);
    }
  });
}

for (const mark of document.querySelectorAll("[data-method]")) mark.style.background = colour(mark.dataset.method);
for (const box of switches) {
  box.onchange = () => {
    off[box.checked ? "delete" : "add"](+box.value);
    for (const other of switches) other.checked = !off.has(+other.value);
    show();
  };
}
show();
