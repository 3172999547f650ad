"use strict";

const caseTree = JSON.parse(document.getElementById("case-data").textContent);
const caseForm = document.getElementById("case-form");
const MOST_CLASSES = 5;

function childrenOf(node) {
  const first = caseTree.firsts[node];
  return Array.from({ length: caseTree.firsts[node + 1] - first }, (_, at) => first + at);
}

// Returns the child that a value leads to. A leaf, a gap and a level without a branch have none.
function childFor(node, values) {
  const value = values.get(caseTree.attributes[node]), threshold = caseTree.thresholds[node];
  if (value === undefined) return undefined;
  const level = threshold === null ? value : Number(value > threshold);
  return childrenOf(node).find((child) => caseTree.levels[child] === level);
}

// Returns the classes' probabilities, or a list of one number. A gap goes down every branch, by its weight.
function estimateFor(values) {
  const total = caseTree.estimates[0].map(() => 0);
  const waiting = [[0, 1]];
  while (waiting.length) {
    const [node, part] = waiting.pop();
    const attribute = caseTree.attributes[node], child = childFor(node, values);
    if (attribute >= 0 && !values.has(attribute)) {
      for (const own of childrenOf(node)) waiting.push([own, (part * caseTree.weights[own]) / caseTree.weights[node]]);
    } else if (child === undefined) {
      caseTree.estimates[node].forEach((estimate, at) => (total[at] += part * estimate));
    } else {
      waiting.push([child, part]);
    }
  }
  return total;
}

function shareText(share) {
  if (share > 0.9995 && share < 1 - 1e-9) return ">99.9%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

function numberText(value) {
  const lost = Math.abs(value) > caseTree.spread ? Math.ceil(Math.log10(Math.abs(value) / caseTree.spread)) : 0;
  const whole = Math.ceil(Math.log10(Math.abs(value) + 1));
  return value.toLocaleString("en", { maximumSignificantDigits: Math.min(Math.max(2 + lost, 3, whole), 15) });
}

// Returns the classes from the most probable down. Of those that differ only by rounding, the first leads.
function ranked(shares) {
  return [...shares.keys()].sort((a, b) => (Math.abs(shares[a] - shares[b]) < 1e-10 ? a - b : shares[b] - shares[a]));
}

function estimateText(estimate) {
  if (!caseTree.classes) return `about ${numberText(estimate[0])}`;
  const likely = ranked(estimate).slice(0, MOST_CLASSES).filter((at) => estimate[at] > 0);
  return likely.map((at) => `${caseTree.classes[at]}: ${shareText(estimate[at])}`).join(", ");
}

function answerLine(estimate) {
  const answer = caseTree.classes ? caseTree.classes[ranked(estimate)[0]] : estimateText(estimate);
  const detail = caseTree.classes ? ` (${estimateText(estimate)})` : "";
  return element("p", { class: "answer" }, `${caseTree.subject} is `, element("b", {}, answer), detail);
}

function stepLine(node) {
  const detail = ` (node ${node}, ${caseTree.sizes[node]}; ${estimateText(caseTree.estimates[node])})`;
  return element("li", {}, caseTree.conditions[node], element("span", { class: "muted" }, detail));
}

function endLine(node, values) {
  const field = caseTree.fields.find(({ attribute }) => attribute === caseTree.attributes[node]);
  if (!field) {
    const hasRule = document.getElementById(`rule-${node}`);
    return element("p", {}, hasRule ? element("a", { href: `#rule-${node}` }, `The rule of node ${node}`) : `Node ${node} is a leaf.`);
  }
  if (values.has(field.attribute)) return element("p", {}, `No training row had this level of ${field.name} here, so node ${node} answers.`);
  return element("p", {}, `The tree asks for ${field.name} next. Without it, the case goes down every branch, in the shares that the training rows did.`);
}

// Reads the form. Text that is no plain number is marked and never guessed at: 1,500 means two things.
function readCase() {
  const values = new Map(), unread = [];
  for (const { attribute, name } of caseTree.fields) {
    const control = document.getElementById(`case-${attribute}`), text = control.value.trim().replace("−", "-");
    const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text);
    control.setAttribute("aria-invalid", text !== "" && !isNumber);
    if (isNumber) values.set(attribute, Number(text));
    else if (text) unread.push(name);
  }
  return { values, unread };
}

function showCase() {
  const { values, unread } = readCase();
  const result = document.getElementById("case-result");
  if (unread.length) return result.replaceChildren(element("p", {}, `Write ${unread[0]} as a plain number, such as 1500 or 2.5.`));
  const path = [0];
  for (let child = childFor(0, values); child !== undefined; child = childFor(child, values)) path.push(child);
  const asked = new Set(path.map((node) => `case-${caseTree.attributes[node]}`));
  for (const label of caseForm.querySelectorAll("label")) label.classList.toggle("asked", asked.has(label.htmlFor));
  result.replaceChildren(answerLine(estimateFor(values)), element("ol", {}, ...path.map(stepLine)), endLine(path.at(-1), values));
}

for (const { attribute, name, options } of caseTree.fields) {
  const id = `case-${attribute}`;
  const choices = options && [["", ""], ...options].map(([value, text]) => element("option", { value }, text));
  const control = choices ? element("select", { id }, ...choices) : element("input", { id, autocomplete: "off" });
  caseForm.append(element("label", { for: id }, name), control);
}
const clearCase = element("button", { type: "button" }, "Clear");
clearCase.onclick = () => {
  caseForm.reset();
  showCase();
};
caseForm.append(clearCase);
caseForm.oninput = showCase;
caseForm.onsubmit = (event) => event.preventDefault();
caseForm.hidden = false;
showCase();
