// The channels of the Notifications page, each with its Test button.

import { channelForm, draftOf } from "./channel-form.js";
import { daemon } from "./daemon.js";
import { h } from "./dom.js";
import { addButton, unset } from "./form.js";
import { button } from "./parts.js";

export function channels(ui, editor) {
  const { t } = ui;
  const results = new Map();
  let removing;

  async function test(channel) {
    results.set(channel, { text: t("testing") });
    try {
      const [{ ok, skipped, answer }] = (await daemon.request("POST", "notify-test", { channel })).results;
      const text = [t(ok ? "test.sent" : "test.failed"), answer].filter(Boolean).join(t("colon"));
      results.set(channel, skipped ? { text: t("health.unavailable") } : { text, tone: ok ? "good" : "bad" });
    } catch (error) {
      results.set(channel, { text: ui.explain(error), tone: "bad" });
    }
  }

  function edit(name) {
    results.delete(name);
    editor.open({ channel: draftOf(editor.read, name) });
  }

  function remove(name) {
    results.delete(name);
    removing = undefined;
    return editor.save([unset(["webhooks", name])]);
  }

  function card(name, about, editable) {
    const result = results.get(name);
    const testButton = button(t("test"), () => test(name));
    // Removing takes two presses, since the URL cannot be shown again.
    const confirm = { "data-tone": "bad", onblur: () => (removing = undefined) };
    const removeButton =
      removing === name
        ? button(t("reallyRemove"), () => remove(name), confirm)
        : button(t("remove"), () => (removing = name));
    return h(
      ".card",
      { key: name, role: "group", "aria-label": name },
      h(
        ".grow",
        null,
        h(".cut", null, editable ? name : t("type.desktop")),
        about && h(".sub", { title: about }, about),
      ),
      h(".actions", null, testButton, editable && [button(t("edit"), () => edit(name)), removeButton]),
      h(".result", { role: "status", "data-tone": result?.tone }, result?.text),
    );
  }

  function describe({ type, events }) {
    const kinds = events?.length
      ? events.map((kind) => t(`notice.${kind}`)).join(t("comma"))
      : t("allEvents");
    return `${t(`type.${type}`)} · ${kinds}`;
  }

  return (form) => {
    const { local, webhooks } = editor.read.effective;
    const draft = editor.draft?.channel;
    const inPlace = draft?.was && Object.hasOwn(webhooks, draft.name);
    return [
      local.enabled && card("desktop"),
      Object.entries(webhooks).map(([name, channel]) =>
        inPlace && draft.name === name ? channelForm(ui, editor, form) : card(name, describe(channel), true),
      ),
      draft && !inPlace ? channelForm(ui, editor, form) : addButton(t("addChannel"), () => edit()),
    ];
  };
}
