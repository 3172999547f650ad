// Clicking a state observes it or sets it by force, and every belief on the page follows.
const network = JSON.parse(document.getElementById("network").textContent);
const junctionTree = new JunctionTree(network.tree, network.states.map((states) => states.length));
const statusLine = document.getElementById("known");
const shapes = [...(document.querySelector("#graph svg")?.children ?? [])];
const SHAPES_OF_A_HEAD = 2, SHAPES_OF_A_ROW = 5;

// What is known of each variable: its kind, "observed" or "set", and a state or likelihoods.
let known = new Map(network.known);

function beliefsGiven(facts) {
  const likelihoods = new Map(), cut = new Set();
  for (const [variable, fact] of facts) {
    likelihoods.set(variable, fact.likelihoods ?? network.states[variable].map((_, state) => +(state === fact.state)));
    if (fact.kind === "set") cut.add(variable);
  }
  return junctionTree.beliefs(likelihoods, cut);
}

function chance(value) {
  if (value < 1e-15 || value > 1 - 1e-12) return value.toFixed(0);
  return value < 0.0005 ? "<.001" : value >= 0.9995 ? ">.999" : value.toFixed(3);
}

function phrase(variable, fact) {
  const name = network.names[variable];
  if (fact.likelihoods) return `${name} with the likelihoods ${fact.likelihoods.join(":")}`;
  const state = network.states[variable][fact.state];
  return `${name}${/^[<>]=?-?[0-9]/.test(state) ? "" : "="}${state}`;
}

function summary() {
  const parts = [["Doing", "set"], ["Given", "observed"]].map(([verb, kind]) => {
    const phrases = [...known].filter(([, fact]) => fact.kind === kind).map(([variable, fact]) => phrase(variable, fact));
    return phrases.length ? `${verb} ${phrases.join(", ")}.` : "";
  });
  return parts.join(" ").trim() || "Nothing is known yet.";
}

function showCards(beliefs) {
  document.getElementById("marginals").classList.toggle("changed", known.size > 0);
  for (const card of document.querySelectorAll(".cards article")) {
    const variable = +card.dataset.variable;
    card.className = known.get(variable)?.kind ?? "";
    for (const row of card.querySelectorAll("tr[data-state]")) {
      const belief = beliefs[variable][row.dataset.state];
      row.querySelector(".bar.after").style.width = `${100 * belief}%`;
      row.lastElementChild.textContent = chance(belief);
    }
  }
}

function rowShapes(box, number) {
  const first = box.shape + SHAPES_OF_A_HEAD + SHAPES_OF_A_ROW * number;
  const [, track, bar, mark, label] = shapes.slice(first, first + SHAPES_OF_A_ROW);
  return { track, bar, mark, label };
}

function showDrawing(beliefs) {
  for (const box of network.boxes) {
    const [line, fill] = network.colours[known.get(box.variable)?.kind ?? "free"];
    shapes[box.shape].setAttribute("stroke", line);
    shapes[box.shape].setAttribute("fill", fill);
    box.states.forEach((state, number) => {
      const { track, bar, mark, label } = rowShapes(box, number), belief = beliefs[box.variable][state];
      bar.setAttribute("width", belief * track.getAttribute("width"));
      bar.setAttribute("fill", line);
      mark.setAttribute("fill", known.size ? network.colours.mark : "none");
      label.textContent = chance(belief);
    });
  }
  for (const { shape, child } of network.arrows) {
    const colour = network.colours[known.get(child)?.kind === "set" ? "cut" : "arrow"];
    shapes[shape].setAttribute("stroke", colour);
    shapes[shape + 1].setAttribute("fill", colour);
  }
}

const switches = [];

function showSwitches() {
  for (const { button, variable, state } of switches) button.setAttribute("aria-pressed", known.get(variable)?.state === state);
  statusLine.textContent = summary();
}

// Shows the beliefs under these facts, and says whether they are possible. If not, nothing changes.
function assume(facts) {
  const beliefs = beliefsGiven(facts);
  if (!beliefs) return false;
  known = facts;
  showCards(beliefs);
  showDrawing(beliefs);
  showSwitches();
  return true;
}

function toggle(variable, state) {
  const kind = document.querySelector("[name=kind]:checked")?.value ?? "observed";
  const facts = new Map(known), fact = known.get(variable);
  if (fact?.state === state && fact.kind === kind) facts.delete(variable);
  else facts.set(variable, { kind, state });
  if (!assume(facts)) {
    const change = `${facts.has(variable) ? "" : "Clearing "}${phrase(variable, { state })}`;
    statusLine.replaceChildren(element("b", {}, `${change} is impossible here.`), known.size ? ` ${summary()}` : "");
  }
}

function addSwitch(button, variable, state) {
  button.setAttribute("aria-label", phrase(variable, { state }));
  switches.push({ button, variable, state });
}

for (const row of document.querySelectorAll(".cards tr[data-state]")) {
  const variable = +row.closest("article").dataset.variable, state = +row.dataset.state;
  const button = element("button", { type: "button" }, row.firstElementChild.textContent);
  row.firstElementChild.replaceChildren(button);
  row.onclick = () => toggle(variable, state);
  addSwitch(button, variable, state);
}

for (const box of network.boxes) {
  const frame = shapes[box.shape], x = frame.getAttribute("x"), width = frame.getAttribute("width");
  const cover = (y, height, role) => {
    const made = element("rect", { x, y, width, height, role, rx: 3, tabindex: 0, fill: "none", "pointer-events": "all" });
    made.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      made.onclick();
    };
    return frame.parentNode.appendChild(made);
  };
  box.states.forEach((state, number) => {
    const button = cover(rowShapes(box, number).track.getAttribute("y") - 3.5, 15, "button");
    button.onclick = () => toggle(box.variable, state);
    addSwitch(button, box.variable, state);
  });
  if (box.states.length) continue;
  const link = cover(frame.getAttribute("y"), frame.getAttribute("height"), "link");
  link.setAttribute("aria-label", network.names[box.variable]);
  link.onclick = () => {
    const first = document.querySelector(`.cards [data-variable="${box.variable}"] button`);
    first.scrollIntoView({ block: "center" });
    first.focus();
  };
}

document.getElementById("clear").onclick = () => assume(new Map());
document.getElementById("controls").hidden = false;
document.body.classList.add("live");
showSwitches();
