"use strict";

// Lets a trend's dots lead to their documents: by pointing, or by the arrow keys and Enter.
function linkDots(figure, topic) {
  const svg = figure.querySelector("svg");
  const paths = svg.querySelectorAll('path[stroke-linecap="round"]');
  const { documents, stretches } = listing.dots;
  const dots = (documents ?? [stretches]).flatMap((targets, series) =>
    [...paths[series].getAttribute("d").matchAll(/M(\S+) ([^h]+)/g)].map(([, x, y], at) => ({
      x: Number(x),
      y: Number(y),
      href: documents ? `#document-${targets[at]}` : `#documents&in=${topic}&dot=${at}`,
      text: documents ? sourceOf(byNumber.get(String(targets[at]))) : `The documents of ${targets[at]}`,
    })),
  );
  dots.sort((a, b) => a.x - b.x);
  const ring = element("circle", { r: 6, fill: "none", stroke: "#1d2530", "stroke-width": 1.5 });
  const said = element("p", { class: "dot screen", "aria-live": "polite" });
  let current;
  function point(dot) {
    current = dot;
    said.textContent = dot?.text ?? "Click a dot, or use the arrow keys and Enter.";
    svg.style.cursor = dot ? "pointer" : "";
    if (!dot) return ring.remove();
    ring.setAttribute("cx", dot.x);
    ring.setAttribute("cy", dot.y);
    svg.append(ring);
  }
  function nearest(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (dot) => Math.hypot(dot.x - at.x, dot.y - at.y);
    const best = dots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return distance(best) < 14 ? best : undefined;
  }
  function open(dot) {
    if (dot) followLink(dot.href);
  }
  svg.setAttribute("tabindex", 0);
  svg.addEventListener("pointermove", (event) => point(nearest(event)));
  svg.addEventListener("click", (event) => open(nearest(event)));
  svg.addEventListener("pointerleave", () => point());
  figure.addEventListener("focusout", () => point());
  svg.addEventListener("keydown", (event) => {
    const step = !event.altKey && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Enter") open(current);
    if (step) point(dots.at(current ? (dots.indexOf(current) + step) % dots.length : Math.min(step, 0)));
  });
  svg.after(said);
  point();
}

follows(["topic"], () => {
  const figure = document.querySelector(`figure[data-name="topic-${chosenTopic()}-time"]`);
  if (figure && !figure.querySelector(".dot")) linkDots(figure, chosenTopic());
});
