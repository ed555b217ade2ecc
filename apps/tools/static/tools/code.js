// The editor of a code tool.

import { Editor } from "../konektor/editor.js";
import { control } from "./fields.js";

const indentAfter = (line) => line.match(/^\s*/)[0] + (/:\s*$/.test(line) ? "    " : "");
const editor = new Editor(control("code"), indentAfter);

export const clearLine = () => editor.mark([]);

// Marks the line that a message names, and gives a way to go there.
export function pointAtLine(message) {
  const line = Number(message.match(/^Line (\d+):/)?.[1]);
  if (!line) return null;
  editor.mark([line]);
  return () => editor.moveCaret(line, Infinity);
}
