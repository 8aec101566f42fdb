// What every part of a page shares. Users' text reaches the page as a text node, and reaches
// Plotly, which reads HTML, through `plain`. It never goes into a hovertemplate.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const plain = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const few = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const figure = (x) =>
  x === null ? "–" : (Math.abs(x) < 1e4 ? few : whole).format(x + 0).replace("-", "−");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const LINE_COLOURS = ["#2a66a3", "#d9822b", "#2e9470", "#c2455a", "#8463b5", "#8c6d4a", "#2aa3b8", "#6b7580"];
const keyItem = (colour, text) =>
  element("li", {}, colour ? element("span", { className: "swatch", style: `background:${colour}` }) : "", text);

// A mouse zooms by dragging. A finger scrolls the page.
const fixedrange = matchMedia("(pointer: coarse)").matches;
const axis = (title, more) => ({
  title: { text: plain(title), standoff: 8, font: { size: 13 } },
  ticklabelstandoff: 4,
  automargin: true, fixedrange, zeroline: false, gridcolor: "#e9edf0", ...more,
});

function draw(chart, traces, layout) {
  const look = {
    font: { family: "system-ui, sans-serif", size: 13, color: "#566270" },
    hoverlabel: { bgcolor: "white", bordercolor: "#a9b3bd", align: "left", font: { color: "#1f2933" } },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    showlegend: false,
    dragmode: fixedrange ? false : "zoom",
  };
  const config = { displayModeBar: false, responsive: true, doubleClick: "autosize", showTips: false };
  return Plotly.react(chart, traces, { ...look, ...layout }, config);
}

// A line, in a band from `low` to `high`.
function banded({ x, y, low = y, high = y }, colour, hovertext, { dash, shape } = {}) {
  const edge = { x, mode: "lines", line: { width: 0, shape }, hoverinfo: "skip" };
  const mode = x.length > 12 ? "lines" : "lines+markers";
  return [
    { ...edge, y: low },
    { ...edge, y: high, fill: "tonexty", fillcolor: `${colour}24` },
    { x, y, mode, line: { color: colour, width: 2, dash, shape }, hovertext, hoverinfo: "text" },
  ];
}

// A dashed line across the chart, or up it.
function level(value, color = "#566270", upright = false) {
  const [along, across] = upright ? ["y", "x"] : ["x", "y"];
  return {
    type: "line", line: { color, width: 1.5, dash: "dash" },
    [`${along}ref`]: "paper", [`${along}0`]: 0, [`${along}1`]: 1,
    [`${across}0`]: value, [`${across}1`]: value,
  };
}
