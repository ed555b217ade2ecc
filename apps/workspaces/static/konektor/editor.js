// A textarea with line numbers, inside a .k-editor. Tab leaves it, as in any other field.

export class Editor {
  #area;
  #gutter;
  #marked = [];

  // `indentAfter` gives the indentation that a new line gets, from the line before it.
  constructor(area, indentAfter) {
    this.#area = area;
    this.#gutter = area.parentElement.querySelector(".k-gutter");
    area.addEventListener("scroll", () => (this.#gutter.scrollTop = area.scrollTop));
    area.addEventListener("input", () => this.mark(this.#marked));
    area.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || area.readOnly) return;
      event.preventDefault();
      const line = area.value.slice(0, area.selectionStart).split("\n").at(-1);
      this.replace(area.selectionStart, area.selectionEnd, `\n${indentAfter(line)}`);
    });
    this.mark([]);
  }

  // Draws the numbers, with these lines shown as wrong.
  mark(lines) {
    this.#marked = lines;
    const numbers = document.createDocumentFragment();
    this.#area.value.split("\n").forEach((_, index) => {
      const className = lines.includes(index + 1) ? "is-bad" : "";
      numbers.append(Object.assign(document.createElement("div"), { className, textContent: index + 1 }));
    });
    this.#gutter.replaceChildren(numbers);
    this.#gutter.scrollTop = this.#area.scrollTop;
  }

  moveCaret(line, column) {
    const area = this.#area;
    const lines = area.value.split("\n");
    const above = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    // The server counts characters, and an emoji is two units here.
    const at = above + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
    area.setSelectionRange(at, at);
    area.focus();
    area.scrollTop = (line - 1) * parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
  }

  // Through the browser's own editing, so that Undo still works.
  replace(start, end, text) {
    this.#area.focus();
    this.#area.setSelectionRange(start, end);
    document.execCommand(text ? "insertText" : "delete", false, text);
  }
}
