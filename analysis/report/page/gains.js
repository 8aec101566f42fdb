// A comparison's histogram of the gain on each seed.
const { x, y, width, unit } = data.gains;
const hovertext = x.map((middle, i) => `${counted(y[i], "seed")} near ${figure(middle)}`);
draw(byId("gains"), [{ type: "bar", x, y, width: 0.95 * width, marker: { color: "#6fa3d6" }, hovertext, hoverinfo: "text" }], {
  xaxis: axis(`Gain per ${unit}`, { rangemode: "tozero" }),
  yaxis: axis("Seeds"),
  shapes: [level(0, undefined, true)],
});
