"use strict";

// Makes an element. Children that are strings become text, never markup.
function element(tag, attributes, ...children) {
  const isDrawn = ["svg", "g", "rect", "circle", "text", "path"].includes(tag);
  const made = isDrawn ? document.createElementNS(document.querySelector("svg").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function download(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function saveFigure(figure, kind) {
  const drawing = figure.querySelector("svg").cloneNode(true);
  figure.dispatchEvent(new CustomEvent("saving", { detail: drawing })); // a page may add to the copy
  const [x, y, width, height] = drawing.getAttribute("viewBox").split(" ").map(Number);
  drawing.setAttribute("width", width);
  drawing.setAttribute("height", height);
  drawing.prepend(element("rect", { x, y, width, height, fill: "#fff" }));
  const source = new XMLSerializer().serializeToString(drawing);
  const name = `${figure.dataset.name}.${kind}`;
  if (kind === "svg") return download(new Blob([source], { type: "image/svg+xml" }), name);
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(source)}` });
  await image.decode();
  const canvas = element("canvas", { width: 4 * width, height: 4 * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(blob, name));
}

for (const figure of document.querySelectorAll("figure[data-name]")) {
  const buttons = ["svg", "png"].map((kind) => {
    const button = element("button", { type: "button" }, `Save ${kind.toUpperCase()}`);
    button.onclick = () => saveFigure(figure, kind);
    return button;
  });
  figure.append(element("span", { class: "save" }, ...buttons));
}

// Paper does not scroll, so a table that is wider than A4 within its margins is shrunk to fit.
matchMedia("print").addEventListener("change", ({ matches }) => {
  for (const table of document.querySelectorAll(".scroll > table")) {
    table.style.zoom = "";
    if (!matches) continue;
    table.style.width = "min-content";
    const room = Math.min(table.parentElement.clientWidth, 680), needed = table.offsetWidth;
    table.style.width = "";
    if (needed > room) table.style.zoom = (0.97 * room) / needed;
  }
});
