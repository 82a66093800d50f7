// Our icons, in the size and stroke of dsh's own.

window.__ModuleLoader__.load({
  id: "wakeful",
  chunk: "client.icons.js",
  factory(require) {
    const { createElement: h } = require("react");
    const STROKE = { viewBox: "0 0 16 16", fill: "none", stroke: "currentColor", strokeLinejoin: "round" };
    const BELL = "M4 6.5a4 4 0 0 1 8 0v3l1.5 2h-11l1.5-2ZM6.5 13.5h3";

    const icon =
      (d) =>
      (size = 16) =>
        h("svg", { ...STROKE, width: size, height: size, "aria-hidden": true }, h("path", { d }));

    return {
      eye: icon("M1.5 8Q4 3.5 8 3.5T14.5 8Q12 12.5 8 12.5T1.5 8ZM8 6a2 2 0 1 0 0 4a2 2 0 0 0 0-4"),
      down: icon("M4 6l4 4l4-4"),
      bell: icon(BELL),
      struckBell: icon(`${BELL}M2.5 2l11 12`),
    };
  },
});
