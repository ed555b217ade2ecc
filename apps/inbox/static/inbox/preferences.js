// A checkbox whose state is kept in this browser.
export function preference(id, byDefault) {
  const box = document.getElementById(id);
  const key = `konektor.${id}`;
  box.checked = (localStorage.getItem(key) ?? String(byDefault)) === "true";
  box.addEventListener("change", () => localStorage.setItem(key, box.checked));
  return box;
}
