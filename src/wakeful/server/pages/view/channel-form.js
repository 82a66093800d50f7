// The form of one channel. Secrets never come to the page, so only the fields that were changed are sent.

import { h } from "./dom.js";
import { checkbox, draftForm, field, input, set, unset } from "./form.js";
import { button, iconButton, select } from "./parts.js";

const AUTH_KEYS = { none: [], bearer: ["bearer"], basic: ["user", "password"] };
const PLAIN_KEYS = ["method", "receiver", "keyword"];

/** Without a name, the draft of a new channel. `was` is how a saved one began. */
export function draftOf({ effective, secrets }, name) {
  const stored = secrets.filter(({ path, set }) => set && path[1] === name).map(({ path }) => path.slice(2));
  const under = (key) => stored.filter((path) => path[0] === key).map((path) => path[1]);
  const draft = {
    ...{
      name: name ?? "",
      type: "custom",
      events: [],
      includeSummary: false,
      method: "POST",
      receiver: "",
      keyword: "",
    },
    ...(name && effective.webhooks[name]),
    ...{ url: "", secret: "", bearer: "", user: "", password: "" },
    hasSecret: under("secret").length > 0,
    auth: under("auth").includes("bearer") ? "bearer" : under("auth").length ? "basic" : "none",
    headers: under("headers").map((header) => ({ name: header, value: "", saved: true })),
  };
  return { ...draft, was: name && structuredClone(draft) };
}

/** Each change as its path in the channel and its value; null removes. */
function changes(draft, keys) {
  const was = draft.was || draftOf({ secrets: [] });
  const found = [];
  for (const key of ["url", "secret", "events", "includeSummary", ...PLAIN_KEYS]) {
    if (String(draft[key]) !== String(was[key])) found.push([[key], draft[key] === "" ? null : draft[key]]);
  }
  if (was.hasSecret && !draft.hasSecret && !draft.secret) found.push([["secret"], null]);
  const typed = AUTH_KEYS[draft.auth].filter((key) => draft[key]);
  if (draft.auth === was.auth) found.push(...typed.map((key) => [["auth", key], draft[key]]));
  else
    found.push([["auth"], typed.length ? Object.fromEntries(typed.map((key) => [key, draft[key]])) : null]);
  const names = draft.headers.map(({ name }) => name.trim());
  for (const { name } of was.headers) if (!names.includes(name)) found.push([["headers", name], null]);
  for (const { name, value } of draft.headers) if (value) found.push([["headers", name.trim()], value]);
  return found.filter(([[key]]) => ["url", "events", "includeSummary", ...keys].includes(key));
}

export function channelForm(ui, editor, { types, methods, kinds }) {
  const { t } = ui;
  const draft = editor.draft.channel;
  const { was } = draft;
  const keys = types[draft.type];
  const choice = (key, values, label, props) =>
    select(
      draft[key],
      Object.fromEntries(values.map((one) => [one, label(one)])),
      (one) => (draft[key] = one),
      props,
    );
  const secret = (holder, key, saved, props) =>
    input(holder, key, {
      "data-secret": true,
      required: !saved,
      placeholder: saved ? t("kept") : null,
      ...props,
    });

  function ops() {
    const name = draft.name.trim() || draft.type;
    if (!was && Object.hasOwn(editor.read.effective.webhooks, name))
      throw new Error(t("nameTaken", { name }));
    const at = (path) => ["webhooks", name, ...path];
    const edits = changes(draft, keys).map(([path, value]) =>
      value === null ? unset(at(path)) : set(at(path), value),
    );
    return was ? edits : [set(at(["type"]), draft.type), ...edits];
  }

  const header = (one, index) =>
    h(
      ".pair",
      null,
      input(one, "name", {
        required: true,
        readonly: one.saved,
        autofocus: !one.saved,
        placeholder: t("headerName"),
        "aria-label": t("headerName"),
      }),
      secret(one, "value", one.saved, {
        placeholder: t(one.saved ? "kept" : "headerValue"),
        "aria-label": t("headerValue"),
      }),
      iconButton("close", t("removeHeader", one), () => draft.headers.splice(index, 1)),
    );

  const own = {
    method: () => field(t("method"), choice("method", methods, String)),
    receiver: () => field(t(`receiver.${draft.type}`), input(draft, "receiver")),
    keyword: () => field(t("keyword"), input(draft, "keyword")),
    secret: () =>
      h(
        ".pair",
        null,
        field(t("secret"), secret(draft, "secret", draft.hasSecret, { required: false })),
        draft.hasSecret &&
          iconButton("close", t("removeSecret"), () =>
            Object.assign(draft, { hasSecret: false, secret: "" }),
          ),
      ),
    auth: () =>
      h(
        ".pair",
        null,
        field(
          t("auth"),
          choice("auth", Object.keys(AUTH_KEYS), (mode) => t(`auth.${mode}`)),
        ),
        AUTH_KEYS[draft.auth].map((key) => field(t(key), secret(draft, key, was?.auth === draft.auth))),
      ),
    headers: () =>
      h(
        ".field",
        null,
        h("span.sub", null, t("headers")),
        draft.headers.map(header),
        h(
          "div",
          null,
          button(t("addHeader"), () => draft.headers.push({ name: "", value: "" })),
        ),
      ),
  };

  const event = (kind) =>
    checkbox(t(`notice.${kind}`), draft.events.includes(kind), (on) => {
      draft.events = kinds.filter((other) => (other === kind ? on : draft.events.includes(other)));
    });

  return draftForm(
    ui,
    editor,
    t("channel"),
    ops,
    h(
      ".pair",
      null,
      field(
        t("type"),
        choice("type", Object.keys(types), (type) => t(`type.${type}`), {
          disabled: Boolean(was),
          autofocus: !was,
        }),
      ),
      field(t("name"), input(draft, "name", { disabled: Boolean(was), placeholder: draft.type })),
    ),
    field("URL", secret(draft, "url", was, { "data-secret": false, autofocus: Boolean(was) })),
    keys.map((key) => ({ ...own[key](), key })),
    h(
      ".field",
      { role: "group", "aria-label": t("events") },
      h("span.sub", null, t("ownEvents")),
      h(".checks", null, kinds.map(event)),
    ),
    checkbox(t("includeSummary"), draft.includeSummary, (on) => (draft.includeSummary = on)),
  );
}
