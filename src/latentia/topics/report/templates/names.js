"use strict";

// Topics' names. Those typed here stay in the browser's storage until they are downloaded and given to the model.
const naming = dataOf("names-data");
const names = [...naming.names];
const labelOf = (topic) => names[topic] || naming.words[topic];
const labelElement = (topic) => element("span", { "data-label": topic }, labelOf(topic));
const hasNames = () => [...names, ...naming.names].some(Boolean);
const LINE = 14;
const ruler = element("canvas", {}).getContext("2d");

function widthOf(text, font) {
  ruler.font = `${font} sans-serif`;
  return ruler.measureText(text).width;
}

function wrapped(text, width, font) {
  const lines = [""];
  for (const piece of text.match(/[^\s\u2e80-\uffff]{1,24}\s*|[^]/gu)) {
    if (lines.at(-1) && widthOf(lines.at(-1) + piece.trimEnd(), font) > width) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.map((line) => line.trim());
}

// A label in a chart is a <text>, or a group of them. This remembers where it was drawn, and can put other lines there.
function chartLabel(drawn) {
  const texts = drawn.matches("text") ? [drawn] : [...drawn.children];
  const [x, first, last] = [texts[0].getAttribute("x"), texts[0].getAttribute("y"), texts.at(-1).getAttribute("y")].map(Number);
  const style = Object.fromEntries([...drawn.attributes].filter(({ name }) => !["x", "y"].includes(name)).map(({ name, value }) => [name, value]));
  function write(lines, top) {
    const group = element("g", style, ...lines.map((line, at) => element("text", { x, y: top + at * LINE }, line)));
    drawn.replaceWith(group);
    drawn = group;
  }
  return { x, first, last, write, text: texts.map((text) => text.textContent).join(" ") };
}

// A longer name needs more room, which the chart gains at its top or on its left.
function enlarger(svg) {
  const [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
  return (left, top) => {
    svg.setAttribute("viewBox", `${-left} ${-top} ${width + left} ${height + top}`);
    if (left) svg.parentElement.style.maxWidth = `max(34rem, ${width + left}px)`;
  };
}

function titleWriter(svg, topic) {
  const original = svg.getAttribute("aria-label");
  const drawn = svg.querySelector(':scope > [font-weight="600"]');
  const [label, enlarge, width] = [drawn.textContent && chartLabel(drawn), enlarger(svg), svg.viewBox.baseVal.width];
  return () => {
    const title = original.replace(`(${naming.names[topic] || naming.words[topic]})`, () => `(${labelOf(topic)})`);
    svg.setAttribute("aria-label", title);
    if (!label) return;
    const lines = wrapped(title, width - 8, "600 13px");
    const top = label.last - LINE * (lines.length - 1);
    label.write(lines, top);
    enlarge(0, Math.max(label.first - top, 0));
  };
}

// The rows of an effect's chart start with their topics' numbers, and those of the tree end with them.
function rowWriters(svg, isTree) {
  const rows = [...svg.querySelectorAll(':scope > [text-anchor="end"]')].map(chartLabel);
  const middles = rows.map((row) => (row.first + row.last) / 2);
  const mostLines = Math.max(Math.floor((middles[1] - middles[0]) / LINE) || 1, 1);
  const [enlarge, overhangs] = [enlarger(svg), []];
  return rows.map((row, at) => {
    const topic = Number(row.text.match(isTree ? /\d+$/ : /^\d+/)[0]);
    function write() {
      const text = isTree ? `${labelOf(topic)}  ${topic}` : `${topic} ${labelOf(topic)}`;
      let room = row.x - 2;
      while (wrapped(text, room, "12px").length > mostLines) room += 10;
      const lines = wrapped(text, room, "12px");
      row.write(lines, middles[at] - (LINE * (lines.length - 1)) / 2);
      overhangs[at] = Math.ceil(Math.max(...lines.map((line) => widthOf(line, "12px"))) + 2 - row.x);
      enlarge(Math.max(0, ...overhangs.filter(Number.isFinite)), 0);
    }
    return [topic, write];
  });
}

let chartWriters; // pairs of topic and function, made when the first name changes

function findChartWriters() {
  const titled = [...document.querySelectorAll('svg[aria-label^="Topic "]:not(.words svg)')].map((svg) => {
    const topic = Number(svg.getAttribute("aria-label").match(/\d+/)[0]);
    return [topic, titleWriter(svg, topic)];
  });
  const withRows = [...document.querySelectorAll('figure[data-name^="effect-"] svg, figure[data-name="tree"] svg')];
  return [...titled, ...withRows.flatMap((svg) => rowWriters(svg, svg.parentElement.dataset.name === "tree"))];
}

function showName(topic) {
  for (const label of document.querySelectorAll(`[data-label="${topic}"]`)) label.textContent = labelOf(topic);
  for (const name of document.querySelectorAll(`[data-given="${topic}"]`)) name.textContent = names[topic] && `${names[topic]}: `;
  for (const option of document.querySelectorAll(`#in-topic [value="${topic}"]`)) option.textContent = `${topic} ${labelOf(topic)}`;
  for (const tip of document.querySelectorAll(`svg a[href="#topic-${topic}"] title`)) {
    tip.textContent = labelOf(topic) + tip.textContent.slice(tip.textContent.lastIndexOf(": "));
  }
  chartWriters ??= findChartWriters();
  for (const [own, write] of chartWriters) if (own === topic) write();
}

// A saved map has no list of topics beside it, so it gets their labels.
document.querySelector('figure[data-name="map"]').addEventListener("saving", ({ detail: svg }) => {
  const topics = [...svg.querySelectorAll("a text")].map((number) => Number(number.textContent)).sort((a, b) => a - b);
  let [, , right, height] = svg.getAttribute("viewBox").split(" ").map(Number);
  while (topics.length) {
    const lines = topics.splice(0, Math.floor((height - 24) / LINE)).map((topic) => `${topic} ${labelOf(topic)}`);
    svg.append(...lines.map((line, row) => element("text", { x: right + 12, y: 34 + LINE * row, "text-anchor": "start", fill: "#1d2530" }, line)));
    right += 16 + Math.ceil(Math.max(...lines.map((line) => widthOf(line, "12px"))));
  }
  svg.setAttribute("viewBox", `0 0 ${right} ${height}`);
});

// Runs `use` on the browser's storage, which a reader may have turned off.
function withStorage(use) {
  try {
    return use(localStorage, `latentia-names-${naming.key}`);
  } catch {
    return null;
  }
}

function rename(topic, name) {
  names[topic] = name.trim().replace(/\s+/g, " ");
  withStorage((storage, key) => storage.setItem(key, JSON.stringify(names)));
  showName(topic);
}

// An empty name takes the model's name away. The quotes around a name are no part of it.
function downloadNames() {
  const lines = names.map((name, topic) => (name || naming.names[topic] ? `${topic}="${name}"\n` : ""));
  download(new Blob(["\ufeff", ...lines], { type: "text/plain" }), "topic-names.txt");
}

(withStorage((storage, key) => JSON.parse(storage.getItem(key))) ?? []).forEach((name, topic) => {
  names[topic] = name;
  if (name !== naming.names[topic]) showName(topic);
});
