"use strict";

// Turns what a reader types into words of the model, by the rules that the text went through.
const data = dataOf("explorer-data");
const rules = dataOf("query-data");
const stopWords = new Set(rules.stopWords);
const formsOf = new Map(rules.forms.flatMap((forms) => forms.map((form) => [form, forms])));

const respelled = (text) => text.normalize("NFC").replace(/[I`\u0080-\u201f]/g, (letter) => rules.letters[letter] ?? letter);
const spell = (text) => respelled(text).normalize("NFKC").toLowerCase().replace(/'s$/, "");
const unaccented = (text) => spell(text).normalize("NFD").replace(/[\u0300-\u036f]/g, "");
const unquoted = (text) => text.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}]+$/gu, "");
const keyOf = (word) => word.split(/[_\s]/).map((part) => formsOf.get(spell(part))?.[0] ?? spell(part)).join("_");
const bySpelling = new Map(data.words.map((word, at) => [word, at]));
let byKey, plainWords; // made for the first query

function lookUp(typed) {
  byKey ??= new Map(data.words.map((word, at) => [keyOf(word), at]).reverse());
  const same = bySpelling.get(typed) ?? bySpelling.get(spell(typed));
  return same ?? (stopWords.has(spell(typed)) ? undefined : byKey.get(keyOf(typed)));
}

// Marks belong to a word only if the model has it with them, as with C++, U.S. or x-ray.
function splitPiece(piece) {
  const bare = piece.replace(/^[^\p{L}\p{N}.#@$]+|[^\p{L}\p{N}\p{M}.+#]+$/gu, "");
  const core = unquoted(piece);
  const initials = core.includes(".") ? [`${core}.`] : [];
  const whole = [piece, bare, ...initials, bare.replace(/\.+$/, "")].find((word) => lookUp(word) !== undefined);
  if (whole) return [whole];
  if (/^[\p{L}\p{N}]+[+#]+$/u.test(bare)) return [bare]; // C# is not C
  let parts = core.split(/[^\p{L}\p{N}\p{M}'’‘´`.&\u00ad\u200c\u200d_‐‑-]+|[‐‑-](?!\d)/u).map(unquoted).filter(Boolean);
  if (rules.elides) parts = parts.map((part) => part.replace(/^\p{L}+['’´`](?=\p{L})/u, ""));
  if (rules.endsAtApostrophe) parts = parts.map((part) => part.replace(/['’´`].*/, ""));
  if (!rules.unspaced || !Intl.Segmenter) return parts;
  const segments = (part) => [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(part)];
  return parts.flatMap((part) => (lookUp(part) === undefined ? segments(part).map(({ segment }) => segment) : part));
}

// Returns the query's terms, the longest phrases first. Each has what was typed, and its `word` if the model has it.
function termsOf(query) {
  const parts = query.trim().split(/\s+/).slice(0, 20).flatMap(splitPiece);
  const terms = [];
  while (parts.length) {
    let size = parts.length;
    while (size > 1 && lookUp(parts.slice(0, size).join("_")) === undefined) size--;
    const taken = parts.splice(0, size);
    const word = lookUp(taken.join("_"));
    terms.push({ typed: taken.join(" "), word, isStopWord: word === undefined && stopWords.has(spell(taken[0])) });
  }
  return terms;
}

// Returns other words that the reader may mean, commonest first: ones with another ending, and else ones that begin alike.
function similarWords({ typed, word }) {
  plainWords ??= data.words.map(unaccented);
  const plain = word === undefined ? unaccented(typed).replaceAll(" ", "_") : plainWords[word];
  const where = (test) => plainWords.flatMap((other, at) => (at !== word && test(other) ? [at] : []));
  const isStem = (other) => word === undefined && other.length > 2 && other.length > plain.length - 4 && plain.startsWith(other);
  const longer = where((other) => isStem(other) || other.startsWith(plain) || other.includes(rules.unspaced ? plain : `_${plain}`));
  const beginsAlike = (other) => other.length > 2 && other.startsWith(plain.slice(0, Math.max(3, Math.min(other.length - 1, plain.length - 3))));
  return (longer.length || word !== undefined ? longer : where(beginsAlike)).slice(0, 6);
}

// Returns the source of a regular expression for a word or phrase, in all the forms that are counted with it.
function patternOf(word) {
  const escaped = (form) => form.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll("'", "['’]");
  const parts = word.split(/[_\s]+/).map((part) => `(?:${[...new Set([part, ...(formsOf.get(part) ?? [])])].map(escaped).join("|")})`);
  const whole = parts.join("(?:['’]s)?[\\s_-]+");
  return rules.unspaced ? whole : `(?<![\\p{L}\\p{N}])${whole}(?![\\p{L}\\p{N}\\p{M}])`;
}

// Returns a function that lists a word's matches in a text. Within a phrase of the model, it is another word.
function finderOf(word) {
  const key = `_${keyOf(word)}_`;
  const phrases = data.words.filter((other) => other.includes("_") && `_${keyOf(other)}_` !== key && `_${keyOf(other)}_`.includes(key));
  const flags = word === word.toLowerCase() ? "giu" : "gu"; // US is not us
  const plain = new RegExp(patternOf(word), flags.slice(1));
  const pattern = new RegExp([...phrases.slice(0, 60).map(patternOf), `(${patternOf(word)})`].join("|"), flags);
  return (text) => (plain.test(text) ? [...text.matchAll(pattern)].filter((match) => match[1]) : []);
}

// Returns text as strings and <mark> elements.
function marked(text, matches) {
  const pieces = [];
  let done = 0;
  for (const match of matches) {
    pieces.push(text.slice(done, match.index), element("mark", {}, match[0]));
    done = match.index + match[0].length;
  }
  return [...pieces, text.slice(done)];
}

function inContext(text, match, reach) {
  const end = match.index + match[0].length;
  const [before, after] = [text.slice(Math.max(match.index - reach, 0), match.index), text.slice(end, end + reach)];
  return [
    match.index > reach ? before.replace(/^\S{0,20}\s|^/, "… ") : before,
    element("mark", {}, match[0]),
    end + reach < text.length ? after.replace(/\s\S{0,20}$|$/, " …") : after,
  ];
}
