// One ticked operation: its name, and who fills in each of its values.

import { element } from "./element.js";

const MOST_PARAMETERS = Number(document.getElementById("import").dataset.mostParameters);

export function copyOf(template) {
  return document.getElementById(template).content.firstElementChild.cloneNode(true);
}

/** Writes text into a part, which is hidden while it has none. */
export function say(part, text) {
  part.textContent = text ?? "";
  part.hidden = !text;
}

class InputRow {
  constructor(input) {
    this.input = input;
    this.node = copyOf("import-input");
    const part = (name) => this.node.querySelector(`[data-${name}]`);
    [this.who, this.source, this.value] = ["filled-by", "source", "value"].map(part);
    say(part("label"), input.label);
    say(part("example"), input.example && `For example ${input.example}`);
    say(part("warning"), input.warning);
    this.who.ariaLabel = `Who fills in ${input.label}`;
    this.source.ariaLabel = `Customer's detail for ${input.label}`;
    this.value.ariaLabel = `Fixed value of ${input.label}`;
    this.who.value = input.filled_by;
    this.who.querySelector("[value=omitted]").disabled = input.required;
    this.source.value = `customer.${input.name.toLowerCase().match(/email|phone/) ?? "id"}`;
    this.value.value = input.example ?? "";
    if (input.filled_by === "fixed" && input.example === null) this.value.placeholder = "As imported";
    this.untouched = this.value.value; // A text box drops line breaks, which the example keeps.
    this.who.addEventListener("change", () => this.show());
    this.show();
  }

  show() {
    this.source.hidden = this.who.value !== "customer";
    this.value.hidden = this.who.value !== "fixed";
  }

  get choice() {
    const value = this.value.value === this.untouched ? null : this.value.value;
    return { filled_by: this.who.value, source: this.source.value, value };
  }
}

export class Card {
  constructor(operation) {
    this.operation = operation;
    this.node = copyOf("import-card");
    this.node.ariaLabel = operation.operation;
    this.part("name").value = operation.name;
    this.part("description").value = operation.description;
    say(this.part("effect"), operation.mark.text);
    this.part("effect").classList.add(`is-${operation.mark.tone}`);
    this.part("effect").title = operation.mark.meaning;
    this.part("notes").append(...operation.notes.map((note) => element("li", { textContent: note })));
    this.part("notes").hidden = !operation.notes.length;
    this.rows = operation.inputs.map((input) => new InputRow(input));
    this.#placeRows();
  }

  part(name) {
    return this.node.querySelector(`[data-${name}]`);
  }

  #placeRows() {
    const folded = this.rows.filter(({ input }) => input.filled_by === "omitted" && !input.warning);
    const more = this.part("more");
    this.part("inputs").append(...this.rows.map((row) => row.node));
    more.querySelector("ul").append(...folded.map((row) => row.node));
    more.querySelector("summary").textContent = `Optional values (${folded.length})`;
    more.hidden = !folded.length;
    this.part("inputs-heading").hidden = this.part("inputs").hidden = !this.rows.length;
  }

  get parameters() {
    return this.rows.filter((row) => ["agent", "customer"].includes(row.who.value)).length;
  }

  get isOverLimit() {
    return this.parameters > MOST_PARAMETERS;
  }

  show(base) {
    const { method, path } = this.operation;
    say(this.part("address"), `${method} ${path ? base.replace(/\/+$/, "") : base}${path}`);
    say(this.part("count"), `${this.parameters} of ${MOST_PARAMETERS} parameters`);
    this.part("count").classList.toggle("is-bad", this.isOverLimit);
  }

  get pick() {
    const choices = Object.fromEntries(this.rows.map((row) => [row.input.name, row.choice]));
    const [name, description] = ["name", "description"].map((each) => this.part(each).value);
    return { operation: this.operation.operation, name, description, choices };
  }
}
