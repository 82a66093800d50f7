"""Generated JavaScript patterns and texts, and Node's verdict on them."""

import json
import subprocess

LETTERS = [*"aaaabbbcAB01_ -", *"\t.k\\{]éÉſK中\u00a0\u2028٣\ufffd", "😀", "😁"]
ESCAPES = r"\d \D \w \W \s \S \n \r \t \. \\ \- \x61 \u00e9 \ud83d \ude00 \cJ \c \0 \141 \8 \k \u2028"
CLASSES = r"[ab] [^a] [^] [] [a-c] [^\s] [\d-a] [\w-] [^\W_] [\b] [😀] [^😀] [à-ÿ] [é中] [一-龥] [\c1]"
ATOMS = [*"aaaaabbbbcAB01 -..ék中😀}]\ufffd", *ESCAPES.split(), *CLASSES.split()]
EDGES = ["^", "$", r"\b", r"\B"]
QUANTIFIERS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{0}", "{1,2}", "{2,}", "{0,2}?", "{,2}", "{5,}"]
GROUPS = ["(", "(", "(?:"]
LOOKS = ["(?=", "(?!", "(?<=", "(?<!"]
SCRAPS = [
    *r"()()[]{}|*+?^$\\-,.<>=!:12089abckux",
    "(?",
    "(?<n>",
    r"\k<n>",
    "{1",
    "{2,1}",
    "(?<=",
    "[^",
    r"\c",
]

NODE_PROGRAM = """
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(cases.map(([source, flags, texts]) => {
  let pattern;
  try { pattern = new RegExp(source, flags); } catch { return null; }
  return texts.map((text) => pattern.test(text));
})));
"""


def ask_node(cases):
    """For each (source, flags, texts): whether each text matches, or None for a syntax error."""
    command = ["node", "-e", NODE_PROGRAM]
    return json.loads(
        subprocess.run(command, input=json.dumps(cases).encode(), capture_output=True, check=True).stdout
    )


def make_pattern(rng, *, backtracking=False, atoms=ATOMS, depth=2):
    def term():
        roll = rng.random()
        if roll < 0.12:
            return rng.choice(EDGES)
        if roll < 0.42 and depth:
            opening = rng.choice(GROUPS + LOOKS * (backtracking and rng.random() < 0.5))
            atom = f"{opening}{make_pattern(rng, backtracking=backtracking, atoms=atoms, depth=depth - 1)})"
            if opening.startswith("(?<"):
                return atom
        elif roll < 0.55 and backtracking:
            atom = rng.choice([r"\1", r"\1", r"\2"])
        else:
            atom = rng.choice(atoms)
        return atom + (rng.choice(QUANTIFIERS) if rng.random() < 0.35 else "")

    return "|".join(
        "".join(term() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 1, 2]))
    )


def make_scraps(rng):
    """Mostly broken or odd syntax."""
    return "".join(rng.choices(SCRAPS, k=rng.randint(1, 7)))


def make_text(rng, letters=LETTERS):
    return "".join(rng.choices(letters, k=rng.randint(0, 7)))
