// A board on which the reader sets up a position. The reply is the table's, whose star marks it.
const { columns, rows, state, total } = data.decisions;
const players = data.board;
const [board, mover] = state;
const cell = (row, name) => row[columns.lastIndexOf(name)];
const bare = (text) => text.replaceAll("*", ".").replaceAll("/", "");
const known = new Map(rows.map((row) => [bare(row[board]) + row[mover], row]));
const opening = rows[0]; // The most visited position.
const width = opening[board].indexOf("/");
const seats = [...byId("seats").querySelectorAll("input")];
let position;

function show(seat) {
  seats[seat].checked = true;
  const row = known.get(position.join("") + players[seat]);
  const marked = row?.[board].replaceAll("/", "") ?? "";
  squares.forEach((square, i) => {
    square.textContent = position[i] === "." ? (marked[i] === "*" ? "★" : "") : position[i];
    square.dataset.piece = marked[i] === "*" ? "reply" : position[i];
    square.ariaLabel = `Row ${Math.floor(i / width) + 1}, column ${(i % width) + 1}: ${square.textContent || "empty"}`;
  });
  if (!row) {
    const why = rows.length < total ? "This page does not list" : "The agent has never had to move in";
    const other = known.has(position.join("") + players[1 - seat]);
    const hint = other ? `It knows it with ${players[1 - seat]} to move.` : "The game may be over, or the position may be rare or impossible.";
    return byId("reply").replaceChildren(`${why} this position as ${players[seat]}. ${hint}`);
  }
  const verdict = element("span", {}, cell(row, "verdict"));
  verdict.dataset.verdict = cell(row, "verdict");
  byId("reply").replaceChildren(
    `As ${players[seat]} (${"XO"[seat]}), it plays ${marked.includes("*") ? "at the star: " : ""}`,
    element("b", {}, `move ${cell(row, "best action")}`), " (", verdict, "). ",
    `From here it expects a reward of ${figure(cell(row, "value"))}. It met this position in ${counted(cell(row, "visits"), "game")} of training.`,
  );
}

// A click puts down the mover's piece, or takes a piece back. Either way the turn follows.
function click(i) {
  const [seat, piece] = [seats.findIndex((box) => box.checked), position[i]];
  position[i] = piece === "." ? "XO"[seat] : ".";
  show(piece === "." ? 1 - seat : "XO".indexOf(piece));
}

function restart() {
  position = [...bare(opening[board])];
  show(players.indexOf(opening[mover]));
}

const squares = [...bare(opening[board])].map((_, i) => element("button", { onclick: () => click(i) }));
byId("squares").append(...squares);
byId("squares").style.setProperty("--width", width);
seats.forEach((box, seat) => { box.onchange = () => show(seat); });
byId("restart").onclick = restart;
restart();
