"use strict";

// The list of topics with its search, and the topic that is open.
const [details, list, slider, search, matches] = ["details", "topic-list", "relevance", "search", "matches"].map(byId);
const articles = new Map([...details.querySelectorAll("article")].map((article) => [article.dataset.topic, article]));
const items = [...list.children];
const pickers = [...document.querySelectorAll(".overview a")];
const topicOf = (link) => link.getAttribute("href").replace("#topic-", "");
const firstTheme = (items.find((item) => !item.querySelector(".tag")) ?? items[0]).dataset.topic;
const chosenTopic = () => (articles.has(place.topic) ? place.topic : firstTheme);
const quoted = (text) => `“${text}”`;

function drawWords(topic) {
  const { words, p, low, high, overall } = data.topics[topic];
  const weight = Number(slider.value);
  const relevance = (at) => Math.log(p[at]) - (1 - weight) * Math.log(overall[at]);
  const ranked = words.map((_, at) => at).sort((a, b) => relevance(b) - relevance(a)).slice(0, data.bars);
  const most = Math.max(...ranked.map((at) => Math.max(high[at], overall[at])));
  const x = (share) => 132 + (share / most) * 215;
  const title = `Topic ${topic} (${labelOf(topic)}): ${weight === 1 ? "most probable words" : `most relevant words, λ = ${weight}`}`;
  const lines = wrapped(title, 394, "600 12px");
  const top = 12 + LINE * lines.length;
  const drawing = element(
    "svg",
    { viewBox: `0 0 400 ${top + 2 + 21 * ranked.length}`, role: "group", "aria-label": title, "font-family": "sans-serif", "font-size": 13, fill: "#1d2530" },
    ...lines.map((line, at) => element("text", { x: 2, y: 13 + LINE * at, "font-weight": 600, "font-size": 12 }, line)),
  );
  ranked.forEach((at, row) => {
    const y = top + 21 * row;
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

function drawTopic() {
  const topic = chosenTopic();
  for (const [number, article] of articles) article.classList.toggle("chosen", number === topic);
  for (const link of pickers) link.setAttribute("aria-current", topicOf(link) === topic);
  const item = items.find((each) => each.dataset.topic === topic);
  const offset = item.offsetTop - list.scrollTop;
  if (offset < 0 || offset + item.offsetHeight > list.clientHeight) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  setField(slider, place.lambda || "1");
  byId("lambda").value = Number(slider.value).toFixed(2);
  byId("name").value = names[topic];
  byId("name").placeholder = naming.words[topic];
  byId("save-names").disabled = !hasNames();
  drawWords(topic);
}

// Returns the query's terms, and the topics that have its name or all of its words, best first, each with its reason.
function findTopics(query) {
  const terms = termsOf(query);
  const words = terms.filter(({ isStopWord }) => !isStopWord).map(({ word }) => word);
  const name = unaccented(unquoted(query) || query.trim());
  const found = items.flatMap(({ dataset: { topic } }) => {
    const percentOf = (word) => data.found[word]?.find((_, at, flat) => at % 2 && flat[at - 1] === Number(topic));
    const parts = words.map(percentOf);
    const hasWords = words.length > 0 && !parts.includes(undefined);
    const isNamed = name !== "" && (rules.unspaced ? unaccented(names[topic]).includes(name) : startsWord(unaccented(names[topic]), name));
    const reasons = hasWords ? words.map((word, at) => `${parts[at]}% of ${quoted(data.words[word])}`) : [];
    const reason = `has ${[...(isNamed ? ["this in its name"] : []), ...reasons].join(" and ")}`;
    return hasWords || isNamed ? [{ topic, reason, score: 1000 * isNamed + (hasWords ? Math.min(...parts) : 0) }] : [];
  });
  return { terms, found: found.sort((a, b) => b.score - a.score) };
}

function startsWord(text, start) {
  return [...text.matchAll(/(?<![\p{L}\p{N}])[^]/gu)].some(({ index }) => text.startsWith(start, index));
}

function describeTerm({ typed, word, isStopWord }) {
  if (isStopWord) return `${quoted(typed)} is a stop word, and was left out.`;
  if (word === undefined) {
    const cause = data.hasAllWords ? "It is not in the text, or was dropped." : `This page knows only the ${counted(data.words.length, "commonest word")}.`;
    return `No topic has ${quoted(typed)}. ${rules.lacksForms ? "Without the text, this page knows only one form of each word." : cause}`;
  }
  const occurs = `occurs ${counted(data.counts[word], "time")}.`;
  const isSame = spell(typed).replaceAll(" ", "_") === spell(data.words[word]);
  return isSame ? `${quoted(data.words[word])} ${occurs}` : `${quoted(typed)} is counted as ${quoted(data.words[word])}, which ${occurs}`;
}

function searchFor(query, field) {
  go({ at: "topics", word: query, topic: findTopics(query).found[0]?.topic ?? place.topic }, field);
}

function drawSearch() {
  const query = place.word ?? "";
  setField(search, query);
  const { terms, found } = query.trim() ? findTopics(query) : { terms: [], found: [] };
  const reasons = new Map(found.map(({ topic, reason }) => [topic, reason]));
  const rank = (item) => found.findIndex(({ topic }) => topic === item.dataset.topic);
  list.replaceChildren(...[...items].sort((a, b) => rank(a) - rank(b)));
  for (const item of items) {
    item.hidden = Boolean(query.trim()) && !reasons.has(item.dataset.topic);
    item.querySelector("em").textContent = reasons.get(item.dataset.topic) ?? "";
  }
  for (const link of pickers) link.classList.toggle("faded", Boolean(query.trim()) && !reasons.has(topicOf(link)));
  const sentences = terms.map(describeTerm);
  if (query.trim() && !found.length && terms.every(({ word }) => word !== undefined)) sentences.push(`No topic on this page has ${quoted(query.trim())}.`);
  const others = (terms.length ? similarWords(terms.at(-1)) : []).map((word) => {
    const button = element("button", { type: "button" }, data.words[word]);
    button.onclick = () => {
      searchFor([...terms.slice(0, -1).map(({ typed }) => typed), data.words[word]].join(" "));
      search.focus();
    };
    return button;
  });
  matches.replaceChildren(sentences.join(" "), others.length ? element("span", { class: "others" }, "Other words: ", ...others) : "");
}

function drawExamples() {
  const terms = place.word && byId("documents") && listing.hasText ? termsOf(place.word) : [];
  const parts = terms.filter(({ word }) => word !== undefined).slice(0, 2).flatMap(({ word }) => {
    const examples = examplesOf(data.words[word], Number(chosenTopic()));
    const all = element("a", { href: addressOf({ at: "documents", find: `"${data.words[word].replaceAll("_", " ")}"` }) }, "Find it in the documents");
    const last = element("p", { class: "small" }, examples.length ? all : "None of the text on this page has it.");
    return [element("h4", {}, `${quoted(data.words[word])} in use`), ...examples, last];
  });
  byId("examples").replaceChildren(...parts);
}

// Paper gets a list of its own, which no search touches.
const printedList = list.cloneNode(true);
printedList.removeAttribute("id");
printedList.classList.add("paper");
list.classList.add("screen");
list.after(printedList);
for (const bubble of document.querySelectorAll(".overview svg a")) bubble.setAttribute("tabindex", -1); // the list has the same links

follows(["word"], drawSearch);
follows(["topic", "lambda"], drawTopic);
follows(["word", "topic"], drawExamples);
search.addEventListener("input", () => searchFor(search.value, "word"));
slider.addEventListener("input", () => go({ at: `topic-${chosenTopic()}`, topic: chosenTopic(), lambda: slider.value }, "lambda"));
byId("name").addEventListener("input", ({ target }) => {
  rename(Number(chosenTopic()), target.value);
  byId("save-names").disabled = !hasNames();
  drawWords(chosenTopic());
  if (place.word) drawSearch();
});
byId("save-names").addEventListener("click", downloadNames);
addEventListener("beforeprint", () => [...articles.keys()].forEach(drawWords));
