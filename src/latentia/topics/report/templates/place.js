"use strict";

// The reader's place is in the address, as in #topic-3&word=tax&document=12. The first part is what to scroll to.
// Every part of the page draws itself from `place`, so back, reload and a link all come to the same page.
let place = {};
const drawers = [];
const lastFocus = new Map(); // by address
let scrolling; // a timer
let typing; // the field whose changes share the present step in the history

const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const impliedBy = (at) => /^(topic|document)-(\d+)$/.exec(at)?.slice(1) ?? [];

function parseAddress(hash) {
  const [at, ...rest] = hash.slice(1).split("&");
  const [key, number] = impliedBy(at);
  return { ...Object.fromEntries(new URLSearchParams(rest.join("&"))), ...(key && { [key]: number }), at };
}

function addressOf({ at, ...rest }) {
  const kept = Object.entries(rest).filter(([key, value]) => value && key !== impliedBy(at)[0]);
  return `#${at}${kept.length ? `&${new URLSearchParams(kept)}` : ""}`;
}

// Calls `draw` at first, and whenever one of these keys of the place has changed.
function follows(keys, draw) {
  drawers.push({ keys, draw });
}

function showPlace(next) {
  place = next;
  for (const drawer of drawers) {
    const seen = JSON.stringify(drawer.keys.map((key) => place[key] || ""));
    if (seen !== drawer.seen) drawer.draw();
    drawer.seen = seen;
  }
}

function reveal() {
  const [kind] = impliedBy(place.at);
  const target = byId({ topic: "details", document: "reading" }[kind] ?? place.at);
  if (!target) return;
  const { top } = target.getBoundingClientRect();
  if (!kind || top < 0 || top > innerHeight / 2) target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function rememberScroll() {
  history.replaceState({ scrollY }, "");
}

function go(changes, field) {
  const next = { ...place, ...changes };
  const isSameStep = (field && field === typing) || addressOf(next) === location.hash;
  lastFocus.set(location.hash, document.activeElement);
  if (!isSameStep) rememberScroll();
  history[isSameStep ? "replaceState" : "pushState"]({ scrollY }, "", addressOf(next));
  typing = field;
  showPlace(next);
}

function followLink(hash) {
  const changes = parseAddress(hash);
  const isNewList = changes.at === "documents" && hash.includes("&");
  go({ ...(isNewList && { find: "", in: "", dot: "", page: "" }), ...(changes.document && { passage: "" }), ...changes });
  reveal();
}

// A browser would scroll back before the place is drawn, when the page has another height. So it is done here.
function followAddress() {
  typing = undefined;
  showPlace(parseAddress(location.hash));
  if (!history.state) return reveal();
  scrollTo(0, history.state.scrollY);
  lastFocus.get(location.hash)?.focus({ preventScroll: true });
}

function setField(field, value) {
  if (field.value !== value) field.value = value; // which would move the caret
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  followLink(link.getAttribute("href"));
});
history.scrollRestoration = "manual";
addEventListener("popstate", followAddress);
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(rememberScroll, 150);
});
