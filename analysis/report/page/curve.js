// The learning curve.
const { curve } = data;
const texts = curve.x.map((last, i) => {
  const first = (curve.x[i - 1] ?? 0) + 1;
  const block = first < last ? `Episodes ${figure(first)} to ${figure(last)}` : `Episode ${figure(last)}`;
  return `${block}<br>Return ${figure(curve.y[i])}`;
});
draw(byId("curve"), banded(curve, "#2a66a3", texts), {
  xaxis: axis("Episodes", { rangemode: "tozero" }),
  yaxis: axis("Return"),
  margin: { l: 10, r: 10, t: 24, b: 10 },
  hovermode: "x",
  shapes: curve.best === null ? [] : [level("Best possible", curve.best)],
});
