// Reads the page in each frame, and uses the report's list and field as a person would.
function brokenNumbers(page) {
  const broken = [];
  for (const cell of page.querySelectorAll("td")) {
    const walker = page.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      for (const match of walker.currentNode.data.matchAll(/\d+[.,]\d+/g)) {
        const range = page.createRange();
        range.setStart(walker.currentNode, match.index);
        range.setEnd(walker.currentNode, match.index + match[0].length);
        const boxes = range.getClientRects();
        if (boxes.length > 1 || boxes[0]?.right > cell.getBoundingClientRect().right + 1) broken.push(match[0]);
      }
    }
  }
  return broken;
}

function explore(page) {
  const one = (selector) => page.querySelector(selector);
  const all = (selector) => [...page.querySelectorAll(selector)];
  const names = () => all("#list tbody td:first-child").map((cell) => cell.textContent);
  const sort = (name) => (one(`[data-sort=${name}]`)?.click(), names());
  const found = { fromList: [], fromField: [], byD: sort("D"), byDDown: sort("D") };
  sort("track");
  const rows = all("#list tbody tr");
  rows.forEach((row, index) => {
    row.click();
    found.fromList.push(one("#chosen").textContent);
    const start = one("#field path").getPointAtLength(0); // of the mark under the chosen track
    rows.at(index - 1).click();
    const corner = one("#field svg").getBoundingClientRect();
    one("#field svg").dispatchEvent(new PointerEvent("click", { clientX: corner.left + start.x, clientY: corner.top + start.y }));
    found.fromField.push(one("#chosen").textContent);
  });
  one("#find").value = "細胞11";
  one("#find").dispatchEvent(new Event("input"));
  const courses = all("#courses svg").map((chart) => chart.getAttribute("aria-label"));
  return { ...found, searched: names(), segments: one("#segments").textContent, courses };
}

function read(page) {
  const holders = [page.documentElement, ...page.querySelectorAll(".scroll, #list")];
  return {
    title: page.title,
    text: page.body.innerText,
    scripts: page.scripts.length,
    images: [...page.images].map((image) => ({ loaded: image.naturalWidth > 0, source: image.src, width: image.width })),
    overflow: Math.max(...holders.map((holder) => holder.scrollWidth - holder.clientWidth)),
    brokenNumbers: brokenNumbers(page),
    explorer: page.querySelector("#explorer:not([hidden])") && explore(page),
    hasNaN: /NaN|undefined/.test(page.querySelector("#explorer")?.innerHTML ?? ""),
  };
}

onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  document.querySelector("pre").textContent = JSON.stringify(Object.fromEntries(frames.map((frame) => [frame.id, read(frame.contentDocument)])));
};
