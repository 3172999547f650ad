"use strict";

// The list of documents, and the one that is open.
const listing = dataOf("documents-data");
const byNumber = new Map(listing.rows.map((row) => [String(row.number), row]));
const PAGE_SIZE = 20;
const OTHER = "#8a929c";

const percent = (thousandths) => (thousandths ? `${(thousandths / 10).toFixed(1)}%` : "<0.1%");
const pairsOf = (flat) => flat.flatMap((value, at) => (at % 2 ? [] : [[value, flat[at + 1]]]));
const sharesOf = (row) => (row.byTopic ??= new Map(pairsOf(row.shares)));
const titleOf = (row) => (row.id ? `id ${row.id}` : `document ${row.number.toLocaleString("en")}`);
const sourceOf = (row) => [...row.cells, titleOf(row)].filter(Boolean).join(" · ");
const documentLink = (row, ...children) => element("a", { href: `#document-${row.number}` }, ...children);

function topicLink(topic) {
  const children = [element("b", {}, String(topic)), "\u00a0", labelElement(topic)];
  return topic in data.topics ? element("a", { href: `#topic-${topic}` }, ...children) : element("span", {}, ...children);
}

// Returns the pieces of a document's text that the page has, each with its topic, and its number if it is a passage.
function textsOf(row) {
  const passages = (row.passages ?? []).map(([topic, , text], at) => ({ topic, text, passage: at + 1 }));
  const own = row.text ?? row.opening;
  return (row.texts ??= [{ topic: row.shares[0], text: own }, ...passages].filter(({ text }) => text));
}

// A search's terms are its words, and whatever stands in quotation marks.
function searchTerms() {
  const terms = (place.find ?? "").replace(/[“”„«»]/g, '"').match(/"[^"]+"?|[^\s"]+/g) ?? [];
  return terms.map((term) => term.replaceAll('"', "").trim()).filter(Boolean).map((term) => {
    const word = splitPiece(term).length === 1 ? splitPiece(term)[0] : term;
    return { plain: unaccented(term), source: patternOf(spell(word)) };
  });
}

const searchPattern = (terms) => new RegExp(terms.map(({ source }) => source).join("|") || "(?!)", "giu");

// The document with this very id comes first, then those whose ids and columns match, then those whose text does.
function matchingRows(terms) {
  const patterns = terms.map(({ source }) => new RegExp(source, "iu"));
  const id = unaccented((place.find ?? "").trim());
  function rank(row) {
    if (!terms.length) return 0;
    row.plain ??= [row.id || titleOf(row), ...row.cells].map(unaccented);
    if (row.plain[0] === id) return 0;
    const left = patterns.filter((_, at) => !row.plain.some((cell) => cell.includes(terms[at].plain)));
    if (!left.length) return 1;
    return left.every((pattern) => textsOf(row).some(({ text }) => pattern.test(text))) ? 2 : -1;
  }
  const share = (row) => (place.in ? sharesOf(row).get(Number(place.in)) : 0);
  const isInStretch = (row) => !place.dot || row.dot === Number(place.dot);
  const rows = listing.rows.filter((row) => isInStretch(row) && (place.dot || share(row) !== undefined));
  const ranked = rows.map((row) => [rank(row), share(row) ?? -1, row]).filter(([own]) => own >= 0);
  return ranked.sort((a, b) => a[0] - b[0] || b[1] - a[1]).map(([, , row]) => row);
}

function listItem(row, pattern) {
  const topic = place.in && sharesOf(row).has(Number(place.in)) ? Number(place.in) : row.shares[0];
  const about = topic === undefined ? ["no words left"] : [`${percent(sharesOf(row).get(topic))} in topic ${topic}: `, labelElement(topic)];
  const [hit] = textsOf(row).flatMap(({ text }) => [text.matchAll(pattern).next().value ?? []].filter((match) => match.length));
  const excerpt = hit ? inContext(hit.input, hit, 50) : [textsOf(row)[0]?.text.slice(0, 240) ?? ""];
  const lines = [element("b", {}, sourceOf(row)), element("small", {}, ...about), element("span", { dir: "auto" }, ...excerpt)];
  return element("li", {}, documentLink(row, ...lines));
}

function drawList() {
  setField(byId("find"), place.find ?? "");
  byId("in-topic").value = place.in ?? "";
  const terms = searchTerms();
  const rows = matchingRows(terms);
  const lastPage = Math.max(Math.ceil(rows.length / PAGE_SIZE) - 1, 0);
  const page = Math.min(Math.max(parseInt(place.page) || 0, 0), lastPage);
  const shown = rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  const pattern = searchPattern(terms);
  byId("document-list").replaceChildren(...shown.map((row) => listItem(row, pattern)));
  byId("document-list").scrollTop = 0;
  const stretch = listing.dots?.stretches?.[place.dot];
  const range = lastPage ? `${page * PAGE_SIZE + 1} to ${page * PAGE_SIZE + shown.length} of ` : "";
  byId("found").replaceChildren(
    `${range}${counted(rows.length, "document")} on this page`,
    stretch ? `, from ${stretch}` : "",
    place.in && rows.length > 1 ? ", by their share of the topic. " : ". ",
    stretch ? element("a", { href: addressOf({ at: "documents", dot: "", in: place.in, page: "0" }) }, "Show all times") : "",
  );
  for (const [id, step, isEnd] of [["earlier", -1, page === 0], ["later", 1, page === lastPage]]) {
    byId(id).disabled = isEnd;
    byId(id).onclick = () => go({ at: "documents", page: String(page + step) });
  }
}

function markOpenDocument() {
  for (const link of byId("document-list").querySelectorAll("a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === `#document-${place.document}`);
  }
}

// Likeness is the Bhattacharyya coefficient of two documents' main shares, as it is of two topics' words.
function mostAlike(row) {
  const likeness = (other) => [...sharesOf(row)].reduce((sum, [topic, share]) => sum + Math.sqrt(share * (sharesOf(other).get(topic) ?? 0)), 0);
  const others = listing.rows.filter((other) => other !== row).map((other) => [likeness(other), other]);
  return others.filter(([alike]) => alike > 0).sort((a, b) => b[0] - a[0]).slice(0, 5).map(([, other]) => other);
}

function sharesTable(row, colourOf) {
  const rows = [...sharesOf(row)].map(([topic, share]) => {
    const bar = element("i", { style: `width:${(100 * share) / row.shares[1]}%;background:${colourOf(topic)}` });
    return element("tr", {}, element("td", {}, topicLink(topic)), element("td", {}, percent(share)), element("td", {}, bar));
  });
  const rest = 1000 - [...sharesOf(row).values()].reduce((sum, share) => sum + share);
  if (rest >= 10) rows.push(element("tr", { class: "muted" }, element("td", {}, "other topics"), element("td", {}, percent(rest)), element("td", {})));
  return element("table", { class: "shares" }, ...rows);
}

// A band for each run of passages in one topic, from the document's start to its end.
function strip(row, colourOf) {
  const runs = [];
  row.passages.forEach(([topic], at) => (runs.at(-1)?.topic === topic ? runs.at(-1).size++ : runs.push({ topic, size: 1, passage: at + 1 })));
  const bands = runs.map(({ topic, size, passage }) => {
    const href = `#document-${row.number}&passage=${passage}`;
    return element("a", { href, tabindex: -1, title: `Passage ${passage}: topic ${topic}`, style: `flex:${size};background:${colourOf(topic)}` });
  });
  return element("div", { class: "strip", "aria-hidden": true }, ...bands);
}

function passageBlocks(row, colourOf) {
  const pattern = searchPattern(searchTerms());
  function block(topic, note, text, passage) {
    const colour = colourOf(topic);
    const words = text ? element("p", { dir: "auto" }, ...marked(text, text.matchAll(pattern))) : "";
    const style = `border-color:${colour};background:${colour}14`;
    return element("div", { class: "passage", style, "data-passage": passage }, element("small", {}, ...note), words);
  }
  const [topic, share] = row.shares;
  if (!row.passages) return [block(topic, share ? [topicLink(topic), ` · ${percent(share)} of the document`] : [], row.text ?? row.opening, 1)];
  const blocks = row.passages.map(([own, part, text], at) => block(own, [topicLink(own), ` · ${part}% of passage ${at + 1}`], text, at + 1));
  return row.opening ? [block(undefined, [], row.opening, 0), ...blocks] : blocks;
}

function drawDocument() {
  const row = byNumber.get(place.document);
  if (!row) {
    const hint = place.document ? "That document is not on this page." : "Choose a document to see its topics, its text and the documents most like it.";
    return byId("reading").replaceChildren(element("p", { class: "muted" }, hint));
  }
  const order = [...sharesOf(row).keys()];
  const colourOf = (topic) => listing.colours[order.indexOf(topic)] ?? OTHER;
  const cells = row.cells.flatMap((cell, at) => (cell ? [`${listing.columns[at]}: ${cell}`] : []));
  const alike = mostAlike(row).map((other) => {
    const opening = element("span", { dir: "auto" }, textsOf(other)[0]?.text.slice(0, 160) ?? "");
    return element("li", {}, documentLink(other, sourceOf(other)), opening);
  });
  const left = "The page has no room for all of this text. It has the opening, and any passage that it quotes.";
  const note = listing.hasText ? row.opening !== undefined && left : "Its commonest words stand in for its text.";
  const text = element("div", { class: "text-box", tabindex: 0, role: "group", "aria-label": "Text" }, ...passageBlocks(row, colourOf));
  const about = [
    element("div", {}, element("h4", {}, "Its topics"), order.length ? sharesTable(row, colourOf) : "No words were left in it."),
    element("div", {}, element("h4", {}, "Most like it in topics"), alike.length ? element("ol", { class: "alike" }, ...alike) : "None."),
  ];
  byId("reading").replaceChildren(
    element("h3", {}, `Document ${row.id || `number ${row.number.toLocaleString("en")}`}`),
    element("p", { class: "muted" }, cells.join(" · ")),
    row.passages ? strip(row, colourOf) : "",
    note ? element("p", { class: "muted small" }, note) : "",
    text,
    element("div", { class: "columns" }, ...about),
  );
  const wanted = text.querySelector(`[data-passage="${parseInt(place.passage)}"]`);
  wanted?.classList.add("chosen");
  text.scrollTop = wanted?.offsetTop ?? (text.querySelector("mark")?.offsetTop ?? 0) - 60;
}

// Quotes a word from three documents. Passages of this topic come first.
function examplesOf(word, topic) {
  const find = finderOf(word);
  const pieces = listing.rows.flatMap((row) => textsOf(row).map((piece) => ({ row, ...piece })));
  const examples = new Map();
  for (const isOwn of [true, false]) {
    for (const { row, text, passage, topic: own } of pieces) {
      if (examples.size === 3 || (own === topic) !== isOwn || examples.has(row)) continue;
      const [match] = find(text);
      if (!match) continue;
      const link = element("a", { href: `#document-${row.number}${passage ? `&passage=${passage}` : ""}` }, sourceOf(row));
      const cite = element("cite", {}, link, ...(own === undefined ? [] : [" · mostly in ", topicLink(own)]));
      examples.set(row, element("blockquote", {}, element("p", { dir: "auto" }, ...inContext(text, match, 90)), cite));
    }
  }
  return [...examples.values()];
}

follows(["find", "in", "dot", "page"], drawList);
follows(["find", "in", "dot", "page", "document"], markOpenDocument);
follows(["document", "passage", "find"], drawDocument);
byId("find").addEventListener("input", ({ target }) => go({ at: "documents", find: target.value, page: "" }, "find"));
byId("in-topic").addEventListener("change", ({ target }) => go({ at: "documents", in: target.value, page: "" }, "in"));
