"use strict";

const data = JSON.parse(document.getElementById("explorer-data").textContent);
const [details, list, slider, search, matches] = ["details", "topic-list", "relevance", "search", "matches"].map((id) =>
  document.getElementById(id),
);
const articles = new Map([...details.querySelectorAll("article")].map((article) => [article.dataset.topic, article]));
const items = [...list.children];
const pickers = [...document.querySelectorAll(".overview a")];
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim().replace(/\s+/g, "_");
const folded = data.words.map(fold);
const topicOf = (link) => link.getAttribute("href").replace("#topic-", "");
let chosen;

function drawWords(topic) {
  const { words, p, low, high, overall } = data.topics[topic];
  const weight = Number(slider.value);
  const relevance = (at) => Math.log(p[at]) - (1 - weight) * Math.log(overall[at]);
  const ranked = words.map((_, at) => at).sort((a, b) => relevance(b) - relevance(a)).slice(0, data.bars);
  const most = Math.max(...ranked.map((at) => Math.max(high[at], overall[at])));
  const x = (share) => 132 + (share / most) * 215;
  const title = `Topic ${topic}: ${weight === 1 ? "most probable words" : `most relevant words, λ = ${weight}`}`;
  const drawing = element(
    "svg",
    { viewBox: `0 0 400 ${28 + 21 * ranked.length}`, role: "group", "aria-label": title, "font-family": "sans-serif", "font-size": 13, fill: "#1d2530" },
    element("text", { x: 2, y: 13, "font-weight": 600, "font-size": 12 }, title),
  );
  ranked.forEach((at, row) => {
    const y = 26 + 21 * row;
    const word = data.words[words[at]];
    const squeezed = word.length > 17 ? { textLength: 124, lengthAdjust: "spacingAndGlyphs" } : {};
    drawing.append(
      element("text", { x: 126, y: y + 12, "text-anchor": "end", class: "word", ...squeezed }, word.length > 28 ? `${[...word].slice(0, 27).join("")}…` : word),
      element("rect", { x: x(0), y, width: x(p[at]) - x(0), height: 12, fill: "#3d94c4" }),
      element("rect", { x: x(0), y: y + 12, width: x(overall[at]) - x(0), height: 4, fill: "#9aa3ad" }),
      element("path", { d: `M${x(low[at])} ${y + 6}H${x(high[at])}`, stroke: "#1d2530", "stroke-width": 1.5 }),
      element("text", { x: x(Math.max(high[at], overall[at])) + 5, y: y + 11, "font-size": 11, fill: "#69727d" }, `${(100 * p[at]).toFixed(p[at] < 0.001 ? 3 : 2)}%`),
    );
  });
  articles.get(topic).querySelector(".words svg").replaceWith(drawing);
}

function choose(topic) {
  chosen = topic;
  for (const [number, article] of articles) article.classList.toggle("chosen", number === topic);
  for (const link of pickers) {
    if (topicOf(link) === topic) link.setAttribute("aria-current", "true");
    else link.removeAttribute("aria-current");
  }
  const item = items.find((each) => each.dataset.topic === topic);
  const offset = item.offsetTop - list.scrollTop;
  if (offset < 0 || offset + item.offsetHeight > list.clientHeight) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  drawWords(topic);
}

function reveal(topic) {
  choose(topic);
  const { top } = details.getBoundingClientRect();
  if (top < -innerHeight / 2 || top > innerHeight * 0.75) details.scrollIntoView();
}

// Words are in order of frequency, so the first that starts with the query is the likeliest to be meant.
function findWord() {
  const query = fold(search.value);
  const exact = data.words.indexOf(search.value.trim().toLowerCase());
  const near = [folded.indexOf(query), folded.findIndex((word) => word.startsWith(query)), folded.findIndex((word) => word.includes(query))];
  const word = query ? [exact, ...near].find((at) => at >= 0) : undefined;
  const parts = new Map();
  for (let at = 0; at < (data.found[word] ?? []).length; at += 2) parts.set(String(data.found[word][at]), data.found[word][at + 1]);
  const partOf = (item) => parts.get(item.dataset.topic) ?? -1;
  const ordered = [...items].sort((a, b) => partOf(b) - partOf(a));
  list.replaceChildren(...ordered);
  for (const item of items) {
    item.hidden = Boolean(query) && partOf(item) < 0;
    item.querySelector("em").textContent = partOf(item) < 0 ? "" : `has ${partOf(item)}% of “${data.words[word]}”`;
  }
  for (const link of pickers) link.classList.toggle("faded", Boolean(query) && !parts.has(topicOf(link)));
  if (!query) matches.textContent = "";
  else if (word === undefined) matches.textContent = `No topic has “${search.value.trim()}”. It may be a stop word, or too rare.`;
  else matches.textContent = `“${data.words[word]}” occurs ${data.counts[word].toLocaleString("en")} times, mostly in these topics:`;
  if (parts.size) choose(ordered[0].dataset.topic);
}

function followAddress() {
  const topic = location.hash.replace("#topic-", "");
  if (articles.has(topic)) reveal(topic);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#topic-"]');
  if (!link) return;
  event.preventDefault();
  history.replaceState(null, "", link.getAttribute("href"));
  reveal(topicOf(link));
});
slider.addEventListener("input", () => {
  document.getElementById("lambda").value = Number(slider.value).toFixed(2);
  drawWords(chosen);
});
search.addEventListener("input", findWord);
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => [...articles.keys()].forEach(drawWords));
[...articles.keys()].forEach(drawWords);
details.classList.add("choosing");
choose((items.find((item) => !item.querySelector(".tag")) ?? items[0]).dataset.topic);
followAddress();
