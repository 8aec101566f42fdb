// Steps through the episode: forwards as it was played, then backwards as its returns are summed.
// The page holds every row and every sentence; this only chooses which to show.
const rows = [...byId("steps").querySelectorAll("[data-pair]")];
const sentences = [...byId("told").children];
const slider = byId("stage");

function show(stage) {
  slider.value = stage;
  stage = slider.valueAsNumber;
  const current = stage <= rows.length ? stage - 1 : 2 * rows.length - stage;
  rows.forEach((row, i) => {
    row.classList.toggle("unplayed", i >= stage);
    row.classList.toggle("unlearned", stage <= rows.length || i < current);
    row.classList.toggle("current", i === current);
    row.classList.toggle("related", i !== current && row.dataset.pair === rows[current]?.dataset.pair);
  });
  sentences.forEach((sentence, i) => { sentence.hidden = i !== stage; });
  const box = byId("steps").parentElement;
  box.scrollTop = (rows[current]?.offsetTop ?? 0) - box.clientHeight / 2;
}

slider.oninput = () => show(slider.value);
byId("restart").onclick = () => show(0);
byId("back").onclick = () => show(slider.valueAsNumber - 1);
byId("next").onclick = () => show((slider.valueAsNumber + 1) % sentences.length);
show(slider.max);
