// Makes the page match fresh HTML while keeping its nodes, so that focus, selection and scroll
// survive. Only attributes are copied: a field that someone has typed in ignores those.

// What the person at the page decides, not the server.
const LOCAL_ATTRIBUTES = new Set(["open", "style", "aria-busy", "aria-invalid", "data-editing"]);

export const isTyped = (field) => "defaultValue" in field && field.value !== field.defaultValue;

// `steady` is a list whose rows must keep their places for now.
export function morph(node, fresh, steady) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else if (!node.isEqualNode(fresh)) {
    copyAttributes(node, fresh);
    if (node === steady) morphInPlace(node, fresh);
    else morphChildren(node, fresh, steady);
  }
}

function copyAttributes(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (LOCAL_ATTRIBUTES.has(name) || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

// A child is known by its id, or else by its place among its kind.
function keyed(parent) {
  const seen = {};
  const children = [...parent.childNodes].filter((child) => !child.dataset?.local);
  return new Map(children.map((child) => {
    const id = child.getAttribute?.("id");
    if (id) return [`${child.nodeName}#${id}`, child];
    seen[child.nodeName] = (seen[child.nodeName] ?? 0) + 1;
    return [`${child.nodeName} ${seen[child.nodeName]}`, child];
  }));
}

function morphChildren(parent, fresh, steady) {
  const present = keyed(parent);
  const wanted = keyed(fresh);
  for (const [key, child] of present) {
    if (!wanted.has(key)) retire(child);
  }
  let previous = null;
  for (const [key, freshChild] of wanted) {
    const child = present.get(key) ?? freshChild;
    if (child !== freshChild) morph(child, freshChild, steady);
    if (child === freshChild || isOutOfPlace(child, previous)) {
      parent.insertBefore(child, previous ? previous.nextSibling : parent.firstChild);
    }
    previous = child;
  }
}

// Text finds its place around the elements: moving an element would cost it its focus.
function isOutOfPlace(child, previous) {
  if (child.nodeType !== Node.ELEMENT_NODE) return child.previousSibling !== previous;
  return previous && previous.compareDocumentPosition(child) & Node.DOCUMENT_POSITION_PRECEDING;
}

// A card may close while someone writes on it. Their words stay, and its buttons go.
function retire(child) {
  const typed = child.matches?.("[data-keep-typed]") && [...child.querySelectorAll("input, textarea")].some(isTyped);
  if (typed) child.querySelectorAll("button").forEach((button) => button.remove());
  else child.remove();
}

function morphInPlace(list, fresh) {
  const rows = new Map([...list.children].map((row) => [row.id, row]));
  for (const freshRow of [...fresh.children]) {
    if (rows.has(freshRow.id)) morph(rows.get(freshRow.id), freshRow);
    else list.append(freshRow);
    rows.delete(freshRow.id);
  }
  rows.forEach((row) => row.classList.add("is-gone"));
}
