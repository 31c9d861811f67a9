"""The named numbers in one line that a program printed."""

from __future__ import annotations

import re
from collections import Counter

from jobtui.formats.metrics.base import UNREADABLE
from jobtui.formats.metrics.names import HELD_OUT, PHASES, in_phase, kind_of

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?))"
MOST_PAIRS = 40  # a line with more is a dump of settings, unless it is all JSON

_WRAPPER = r"(?:(?:[\w.]{0,12}(?:[tT]ensor|[aA]rray|float\d*|int\d*))\(\[?)?"  # tensor(0.3), np.float32(0.3)
_NAME = r"[^\W\d](?:[\w@./^-]|(?<=@\.5):(?=\.9)|(?<=@0\.5):(?=0\.9)){0,63}(?!(?<=\.5):0?\.9)"  # as in mAP@.5:.95
_PAIR = re.compile(
    rf"""(?<![\w@./^$?&\\-])(?:(?P<owner>\w{{1,40}})'s\ )?(?P<name>{_NAME})
    (?P<sign>\ {{0,40}}[=:]\s{{0,40}}|\s{{1,12}}){_WRAPPER}(?P<bracket>\[\ {{0,8}})?(?P<value>{NUMBER})
    (?![\w]|\.\w|[:-]\d)""",
    re.VERBOSE,
)
_KEY = re.compile(
    rf"""(?P<quote>["'])(?P<name>[^"'\n]{{1,64}})(?P=quote)\s*:\s*
    (?:(?P<opens>\{{)|["']?{_WRAPPER}(?P<value>{NUMBER})(?=["']?\s*(?:,(?!\d)|[}})\]]|$)))|[{{}}]""",
    re.VERBOSE,
)
_TABLE_ROW = re.compile(rf"\s*[|│]\s*({_NAME})\s*[|│]\s*({NUMBER})\s*[|│]\s*")
_ROUND = re.compile(r"\[(\d{1,9})\]\t|(\d{1,9}):\t")  # of the boosting libraries
_CHATTER = re.compile(r"^(?:\[LightGBM\] \[|\++ |srun:|slurmstepd)|Namespace\(|(?:Warning|[a-z]Error|Exception): ")
_UNIT = re.compile(
    r"""\ ?(?:[mµun]?s|secs?|seconds?|mins?|minutes?|h|hours?|days?|[kKMGT]i?B|bytes|[kMG]Hz|\w{0,12}/(?:s|sec|it))
    (?![\w/@-]|\ ?[=:]|\ [-\d])|\ \*""",
    re.VERBOSE,
)
# 1,234 may be a fraction, and 128,256,512 a list. Only a decimal point, or a name that counts, settles it.
_THOUSANDS = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?:,\d{3}){1,5}\.\d")
_MORE_OF_A_COUNT = re.compile(r"(?:,\d{3})+(?!,?\d)")
_POWER = re.compile(r"(?<=\d) ?[×x*·⋅] ?10(?:(?:\^|\*\*)[({]?([-+]?\d{1,3})[)}]?|([⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3}))(?!\.?\d)")
_DASH = re.compile(r"\u2212|(?<=[=:] )\u2013(?=\d)")
_RAISED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
# The number goes on in a way that is not read: as a product, as a power, or in groups of digits.
_GOES_ON = re.compile(
    r" ?[×·⋅^⁺⁻#]| ?\\(?:times|cdot)| ?[x*]{1,2} ?1[0e]|['’_\u00a0\u2009\u202f]\d"
    r"|(?: |\(\d+\))[eE][-+]?\d| [kKMB](?:$|[,;|])"
)
_IN_GROUPS = re.compile(r"[-+]?\d{1,3}(?:\.\d{3},\d+(?![\d.])|\.\d{3} \d{3}(?![\d/:.]))")  # 1.134,5 and 0.000 012
_MORE_GROUPS = re.compile(r" \d{3}(?![\d/:])|,\d")
_UNREAD = re.compile(
    rf"""(?<![\w@./^$?&\\-])({_NAME})(?:
    \ ?[=:]\ ?[-+]?\d[\d.]*(?:[kKmMGBdD][-+\d]*|_\d[\d_.]*|[¹²³⁴-⁹]+|(?<=\.\d)-\d+)(?![\w.])
    |["']\ ?:\ ?["']?[-+]?\d[\d.]*,\d|\ {{0,40}}[|│]\ {{0,40}}[-+]?\d[\d.]*,\d)""",
    re.VERBOSE,
)
_SHARE = re.compile(r"/\d+ \((\d+\.?\d*)%\)")  # 9900/10000 (99%)
_MEAN = re.compile(rf" +\( *({NUMBER})\)")  # 0.31 (0.35)
_PHASE = re.compile(rf"(?<![\w./=-])({'|'.join(PHASES)})(?![\w./=-])", re.IGNORECASE)
_QUALIFIERS = re.compile(
    rf"(?:(?<![\w./-])(?:{'|'.join(PHASES)}|best|top-?\d|f1|r2|roc|learning|grad|policy|value|lm|aux|reg|kl|[dg]"
    r"|generator|discriminator|(?:root )?mean (?:squared?|absolute)) )+$",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    rf"""\ (?:(?:after|at)\ (?P<count>(?:epoch|step|iter|iteration)\ \d+)
    |(?:on\ (?:the\ )?|\()(?P<phase>{"|".join(PHASES)})(?:\ set|\ data|\))?)\ ?:\ """,
    re.VERBOSE | re.IGNORECASE,
)
_NAME_BEFORE = re.compile(rf"(?<![\w@./-])(?:(?i:{'|'.join(PHASES)}|best) )*({_NAME})$")
_PROSE = re.compile(r"(?<![\w./-])([A-Za-z][a-z]*) $")
_AFTER_SEPARATOR = re.compile(r"(?:^|[|,;:\t\[\](]|  | - )\s*$")
_BEFORE_SEPARATOR = re.compile(rf"\s*(?:$|[|,;\t\])])|  | - | {_NAME}[ =:]+{NUMBER}")


def numbers_in(line: str) -> dict[str, float]:
    """Counters such as `epoch` are among them."""
    if _CHATTER.search(line):
        return {}
    if row := _TABLE_ROW.fullmatch(line):
        return {row[1]: float(row[2])} if kind_of(row[1]) != "noise" else {}
    found = _from_text(line)
    if "{" in line:
        found |= {name: value for name, value in _from_mapping(line).items() if kind_of(name) != "noise"}
    elif len(found) > MOST_PAIRS:
        return {}
    if boosting := _ROUND.match(line):
        found["iteration"] = float(boosting[1] or boosting[2])
    return found


def _from_mapping(line: str) -> dict[str, float]:
    """JSON, or a dict as Python prints it. An inner key is named outer/inner."""
    found: dict[str, float] = {}
    path: list[str] = []
    for key in _KEY.finditer(line, line.index("{")):
        if key["value"]:
            found["/".join(filter(None, [*path, key["name"]]))] = float(key["value"])
        elif key[0] == "}":
            del path[-1:]
        elif len(path) < 8:
            path.append(key["name"] or "")
    return found if len(found) <= MOST_PAIRS or line.startswith('{"') else {}


def _from_text(line: str) -> dict[str, float]:
    line = _POWER.sub(lambda power: f"e{power[1] or power[2].translate(_RAISED)}", _DASH.sub("-", line))
    written, line = line, _name_last(_THOUSANDS.sub(lambda number: number[0].replace(",", ""), line))
    found: list[tuple[str, str, float]] = []  # the name, one with the word before it, and the value
    unread = {name: UNREADABLE for name in _UNREAD.findall(written) if kind_of(name) == "measure"}
    phase, end, follows_pair = "", 0, False
    for pair in _PAIR.finditer(line):
        before, after = line[end : pair.start()][-200:], line[pair.end() : pair.end() + 100]
        if follows_pair and before == " ":
            before = "  "  # a row of pairs needs no other separator
        name, phase = _full_name(pair, before, phase)
        if pair["bracket"] and name.lower() in HELD_OUT:  # Test: [ 5/48]
            phase = name.lower()
        value = _value(pair, name, before, after, is_held_out=phase in HELD_OUT)
        if value is not None and (found or not _is_a_title(pair, name)):
            word = name == pair["name"] and kind_of(name) == "measure" and _PROSE.search(before[-40:])
            found.append((in_phase(name, phase), in_phase(f"{word[1]}_{name}".lower() if word else name, phase), value))
        end, follows_pair = pair.end(), value is not None or kind_of(name) == "noise"
    times = Counter(name for name, *_ in found)  # `box loss` and `cls loss` on one line are two metrics
    return unread | {name if times[name] == 1 else longer: value for name, longer, value in found}


def _name_last(line: str) -> str:
    """Puts a name beside its number: `loss at step 3: 0.2`, `loss on test set: 0.2`, `loss (val): 0.2`."""
    for aside in reversed(list(_ASIDE.finditer(line))):
        if name := _NAME_BEFORE.search(line, max(0, aside.start() - 100), aside.start()):
            lead = f"{aside['count']}, " if aside["count"] else f"{aside['phase']} "
            if kind_of(name[1]) == "measure":
                line = f"{line[: name.start()]}{lead}{name[0]}: {line[aside.end() :]}"
    return line


def _full_name(pair: re.Match[str], before: str, phase: str) -> tuple[str, str]:
    """With the words that belong to it, as in `val loss`; and the phase that the rest of the line is about."""
    name = pair["name"]
    if pair["owner"]:
        return f"{pair['owner']}_{name}", phase
    if len(before) < 3 and not before.strip():
        return name, phase
    for word in _PHASE.findall(before):
        phase = word.lower() if word.lower() in HELD_OUT else ""
    if kind_of(name) != "counter" and (qualifiers := _QUALIFIERS.search(before[-40:])):
        words = qualifiers[0].lower().split()
        return "_".join([*words, name.lower()]), next((word for word in words if word in PHASES), phase)
    return name, phase


def _value(pair: re.Match[str], name: str, before: str, after: str, is_held_out: bool) -> float | None:
    """None for a number that is no metric."""
    kind, text = kind_of(name), pair["value"]
    is_whole = text.lstrip("+-").isdecimal()
    if more := kind == "counter" and is_whole and _MORE_OF_A_COUNT.match(after):
        return float(text + more[0].replace(",", ""))
    if kind == "noise" or (text in ("0", "1") and _is_a_switch(name)):
        return None
    is_grouped = is_whole and _MORE_GROUPS.match(after) and (len(text.lstrip("+-")) <= 3 or after[0] == ",")
    if kind != "counter" and (is_grouped or _GOES_ON.match(after) or _IN_GROUPS.match(text + after)):
        return UNREADABLE if kind == "measure" else None
    if _UNIT.match(after) or (is_whole and re.match(r",\d|-\w", after)):
        return None
    if kind == "counter":
        return None if after.startswith("%") else float(text)
    if share := kind == "measure" and _SHARE.match(after):
        return float(share[1])
    if pair["bracket"] or after.startswith(("/", "%|")) or re.match(r" / \d", after):
        return None
    if kind == "measure":
        is_header = is_whole and after.startswith("%") and "@" in before.strip().rpartition(" ")[2]  # and a bar's share
        if is_header or (is_whole and name.lower() in ("error", "err")):
            return None
        mean = is_held_out and _MEAN.match(after)  # the first number is that of one batch
        return float(mean[1] if mean else text)
    return float(text) if _stands_apart(pair, before, after, is_whole) else None


def _is_a_switch(name: str) -> bool:
    """Such as HYDRA_FULL_ERROR=1."""
    return name.isupper() and "_" in name and PHASES.isdisjoint(name.lower().split("_"))


def _stands_apart(pair: re.Match[str], before: str, after: str, is_whole: bool) -> bool:
    """Whether a name that tells nothing is set off from the words around it."""
    if after.startswith("%") or (is_whole and pair["name"].lower() in PHASES):
        return False
    if pair["sign"] == "=":
        return True
    if pair["sign"].strip():
        prose = _PROSE.search(before[-40:])
        is_in_sentence = bool(prose and (is_whole or kind_of(prose[1]) == "noise"))
        return not is_in_sentence and not (is_whole and not _BEFORE_SEPARATOR.match(after))
    return not is_whole and bool(_AFTER_SEPARATOR.search(before[-8:]) and _BEFORE_SEPARATOR.match(after))


def _is_a_title(pair: re.Match[str], name: str) -> bool:
    """Such as `Ubuntu 22.04`."""
    return kind_of(name) == "other" and not pair["sign"].strip() and name[0].isupper()
