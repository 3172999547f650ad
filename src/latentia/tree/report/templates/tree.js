"use strict";

for (const button of document.querySelectorAll(".controls button")) {
  button.parentElement.hidden = false;
  button.onclick = () => {
    for (const node of document.querySelectorAll("details.node")) node.open = "open" in button.dataset;
    document.querySelector("details.node").open = true;
  };
}

// A rule may lie in a folded part of the page.
function unfoldTarget() {
  const target = document.querySelector("tr:target");
  const folded = target?.closest("details:not([open])");
  if (folded) folded.open = true;
  target?.scrollIntoView({ block: "center" });
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
