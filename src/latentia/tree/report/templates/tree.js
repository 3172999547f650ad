"use strict";

for (const button of document.querySelectorAll(".controls button")) {
  button.parentElement.hidden = false;
  button.onclick = () => {
    for (const node of document.querySelectorAll("details.node")) node.open = "open" in button.dataset;
    document.querySelector("details.node").open = true;
  };
}
