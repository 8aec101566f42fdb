// Steps through the lesson: a summary, each step as it was played, then each update.
// The page holds every row and every sentence; this only chooses which to show.
const rows = [...document.querySelectorAll("#lesson [data-pair]")];
const steps = byId("steps").querySelectorAll("[data-pair]").length;
const sentences = [...byId("told").children];
const slider = byId("stage");

function show(stage) {
  slider.value = stage = (stage + sentences.length) % sentences.length;
  const current = rows[stage - 1];
  rows.forEach((row, i) => {
    const learnedFrom = stage > steps && i < steps && row.dataset.pair === current.dataset.pair;
    row.classList.toggle("future", stage > 0 && i >= stage);
    row.classList.toggle("current", row === current || learnedFrom);
  });
  byId("steps").classList.toggle("playing", stage > 0 && stage < steps);
  sentences.forEach((sentence, i) => { sentence.hidden = i !== stage; });
  for (const box of byId("lesson").querySelectorAll(".scroll")) {
    box.scrollTop = (box.querySelector(".current")?.offsetTop ?? 0) - box.clientHeight / 2;
  }
}

slider.oninput = () => show(slider.valueAsNumber);
byId("back").onclick = () => show(slider.valueAsNumber - 1);
byId("next").onclick = () => show(slider.valueAsNumber + 1);
show(0);
