// A comparison's histogram of the gain on each seed.
const { x, y, width, unit } = data.gains;
const hovertext = x.map((middle, i) => `${counted(y[i], "test")} near ${figure(middle)}`);
draw(byId("gains"), [{ type: "bar", x, y, width: 0.95 * width, marker: { color: "#6fa3d6" }, hovertext, hoverinfo: "text" }], {
  xaxis: axis(`Lead per ${unit}`, { rangemode: "tozero" }),
  yaxis: axis("Tests"),
  shapes: [level(0, undefined, true)],
});
