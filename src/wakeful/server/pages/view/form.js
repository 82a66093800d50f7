// The controls of the Notifications page, and the two kinds of change that it sends.

import { h } from "./dom.js";
import { alert, button, icon } from "./parts.js";

export const set = (path, value) => ({ op: "set", path, value });
export const unset = (path) => ({ op: "unset", path });

const tick = (checked, change) => ({
  type: "checkbox",
  checked,
  onchange: (event) => change(event.target.checked),
});

export const toggle = (checked, change) => h("input.switch", { ...tick(checked, change), role: "switch" });

export const checkbox = (label, checked, change) =>
  h("label.check", null, h("input", tick(checked, change)), label);

/** Edits `holder[name]`. */
export const input = (holder, name, props) =>
  h("input.input", {
    value: holder[name],
    autocomplete: "off",
    spellcheck: "false",
    oninput: (event) => (holder[name] = event.target.value),
    ...props,
  });

export const field = (label, control) => h("label.field", null, h("span.sub", null, label), control);

export const addButton = (label, onclick) =>
  h("button.add", { type: "button", onclick }, icon("plus"), label);

/** The open draft. `ops()` gives its changes, or throws why it cannot be saved. */
export function draftForm(ui, editor, label, ops, ...fields) {
  const { draft } = editor;
  async function onsubmit(event) {
    event.preventDefault();
    if (draft.saving) return;
    try {
      draft.saving = true;
      await editor.save(ops(), draft);
    } catch (error) {
      draft.error = error.message;
    }
    draft.saving = false;
  }
  return h(
    "form.card.form",
    { "aria-label": label, onsubmit },
    fields,
    alert(draft.error),
    h(
      ".actions",
      null,
      button(ui.t("cancel"), () => (editor.draft = undefined)),
      h("button.button.primary", { type: "submit" }, ui.t("save")),
    ),
  );
}
