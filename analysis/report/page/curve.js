// The learning curve: one or more lines, and dashed levels to judge them by.
const { lines, levels, range, across, up } = data.curve;
const colour = (i) => LINE_COLOURS[i % LINE_COLOURS.length];
const traces = lines.flatMap((line, i) => {
  const texts = line.x.map((x, k) => `${plain(line.name)}<br>${across} ${figure(x)}: ${figure(line.y[k])}`);
  return banded(line, colour(i), texts);
});
draw(byId("curve"), traces, {
  xaxis: axis(across, { rangemode: "tozero" }),
  yaxis: axis(up, { range }),
  hovermode: "x",
  shapes: levels.map(([, value], i) => level(value, colour(lines.length + i))),
});
const names = [...lines.map((line) => line.name), ...levels.map(([name, value]) => `${name}: ${figure(value)}`)];
byId("curve-key").append(...names.map((name, i) => keyItem(colour(i), name)));
