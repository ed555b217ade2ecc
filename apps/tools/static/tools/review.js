// A paused MCP tool's difference, with its Accept. Its server is asked only once this is unfolded.

async function show(link) {
  const html = await fetch(link.href).then((response) => response.text(), () => "");
  const review = new DOMParser().parseFromString(html, "text/html").querySelector("#content .k-page:has(form)");
  if (!review) return (link.textContent = "Open the review");
  review.querySelector("form").action = link.href;
  review.querySelector("form a").remove(); // The way back to here.
  link.parentElement.replaceWith(review);
}

for (const fold of document.querySelectorAll(".t-review")) {
  fold.addEventListener("toggle", () => show(fold.querySelector("a")), { once: true });
}
