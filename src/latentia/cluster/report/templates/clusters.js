// A cluster's rows, as a table that can be searched and sorted. It is made when it is first opened.
const listed = JSON.parse(document.getElementById("rows").textContent);
const ROWS_AT_ONCE = 25;
const collator = new Intl.Collator(undefined, { numeric: true });

const numberIn = (cell) => parseFloat(cell.replaceAll(",", ""));
const isGap = (cell) => cell === "–";

// Gaps come last in either direction.
function byColumn(column, direction) {
  const compare = listed.isText[column] ? collator.compare : (a, b) => numberIn(a) - numberIn(b);
  return (first, second) => {
    const a = first[column], b = second[column];
    return isGap(a) || isGap(b) ? isGap(a) - isGap(b) : direction * compare(a, b);
  };
}

// Numbers are found with or without their commas.
const searchable = (text) => text.toLowerCase().replace(/(?<=\d),(?=\d)/g, "");

function listRows(details) {
  const rows = listed.rows[details.dataset.cluster];
  const search = element("input", { type: "search", placeholder: "Search these rows", "aria-label": "Search these rows" });
  const status = element("span", { class: "muted", role: "status" });
  const more = element("button", { type: "button" }, "Show more");
  const body = element("tbody", {});
  const alignment = (column) => (listed.isText[column] ? { class: "text" } : {});
  let limit = ROWS_AT_ONCE;

  function draw() {
    const words = searchable(search.value).split(/\s+/).filter(Boolean);
    const found = rows.filter((cells) => words.every((word) => searchable(cells.join(" ")).includes(word)));
    const drawn = found.slice(0, limit);
    const rowOf = (cells) => element("tr", {}, ...cells.map((cell, column) => element("td", alignment(column), cell)));
    body.replaceChildren(...drawn.map(rowOf));
    status.textContent = found.length ? `${drawn.length.toLocaleString("en")} of ${found.length.toLocaleString("en")} shown` : "No row matches";
    more.hidden = drawn.length === found.length;
  }

  const heads = listed.header.map((name, column) => {
    const button = element("button", { type: "button" }, name);
    const head = element("th", alignment(column), button);
    button.onclick = () => {
      const wasAscending = head.getAttribute("aria-sort") === "ascending";
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", wasAscending ? "descending" : "ascending");
      rows.sort(byColumn(column, wasAscending ? -1 : 1));
      draw();
    };
    return head;
  });
  heads.at(-1).setAttribute("aria-sort", "ascending");
  search.oninput = () => {
    limit = ROWS_AT_ONCE;
    draw();
  };
  more.onclick = () => {
    limit *= 4;
    draw();
  };
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  details.append(element("p", {}, search, status), element("div", { class: "scroll" }, table), more);
  draw();
}

for (const details of document.querySelectorAll("details[data-cluster]")) {
  if (details.open) listRows(details); // it was opened while the page was loading
  else details.addEventListener("toggle", () => listRows(details), { once: true });
}
