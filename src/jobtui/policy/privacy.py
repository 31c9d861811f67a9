"""Taking what is personal or secret out of a text, a profile or a template before it is shared."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from jobtui.model.fields import Plain
from jobtui.model.shell_syntax import words_in
from jobtui.policy.secret_doubts import doubtful_spans, is_doubtful_variable
from jobtui.policy.secret_looks import Span, spans_by_look
from jobtui.policy.secret_places import is_like_a_key, is_literal, is_secret_setting, spans_by_place
from jobtui.policy.secret_variables import FROM_THE_SHELL, STAND_IN, is_bare_key
from jobtui.policy.secrets import without_credentials

GAP = re.compile(r"\bREMOVED\b|/USER\b|\bUSER@|^<secret>$")  # what stands where something was taken out

_PERSONAL_NAME = re.compile("email|mail-user|notify_user|x509userproxy|accounting_group_user", re.IGNORECASE)
_PATH = r"(?<![\w~$./{}-])[\w~$./{}-]"
_PERSONAL_TEXT = re.compile(
    rf"{_PATH}*\.ssh/(?!config\b|known_hosts|authorized_keys)[\w.-]+|{_PATH}+\.pem\b"
    r"|(?<![\w.+$-])(?!git@|REMOVED@|USER@)[\w.+-]+@(?:[\w-]+\.)+[a-z]{2,}\b(?![\w.-]*[:/])",
    re.IGNORECASE | re.ASCII,
)
_SHELL_TEXT = ("command", "setup", "cleanup", "node_setup", "job_setup", "option")
_CLOSED = re.compile(r"""^(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*""", re.DOTALL)  # shell text up to an open quote
_SAYS = {"url": "webhook"}  # notify.url is a secret, which its own name does not say
_PROSE = ("description", "help", "comment")


def without_secrets(text: str, known: Collection[str] = ()) -> str:
    """Any text, such as a script or a log, with REMOVED for each secret, mail address and key's path.

    It keeps its number of lines. `known` are secrets that were found elsewhere.
    """
    spans = _secret_spans(text)
    repeated = {*known, *(text[start:end] for start, end in spans if is_like_a_key(text[start:end], 6))}
    spans += [span for secret in repeated for span in _occurrences(secret, text)]
    return _PERSONAL_TEXT.sub("REMOVED", _with_gaps(text, spans))


def _with_gaps(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], "REMOVED"]
        parts.append("\nREMOVED" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join(parts) + text[done:]


def _secret_spans(text: str) -> list[Span]:
    return [*spans_by_place(text), *spans_by_look(text)]


def _occurrences(secret: str, text: str) -> Iterator[Span]:
    end = 0
    while secret and (start := text.find(secret, end)) >= 0:
        end = start + len(secret)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            yield start, end


class Cleaner:
    """Takes mail addresses, secrets and these users' names out of one file. `left_out` names each change."""

    def __init__(self, users: Collection[str]) -> None:
        self.users = users
        self.left_out: list[str] = []
        self._secrets: set[str] = set()

    def values(self, plain: dict[str, Plain]) -> Plain:
        """Of a profile or a template, spelled as in its file."""
        if isinstance(ask := plain.get(key := _spelled("ask", plain)), dict):
            plain = plain | {key: {name: self._question(name, each, plain) for name, each in ask.items()}}
        self._cleaned(plain, "")  # once to learn the secrets, since one may be repeated where nothing marks it
        return self._cleaned(plain, "")

    def comment(self, text: str) -> str:
        return self._text(text, "comment")

    def _cleaned(self, plain: Plain, path: str) -> Plain:
        if isinstance(plain, list):
            items = [item for item in plain if not (path.endswith((".users", "accounts")) and item in [*self.users])]
            self.left_out += [f"a user name in {path}"] * (items != plain)
            return [self._cleaned(item, f"{path}.{n}") for n, item in enumerate(items)]
        if isinstance(plain, dict):
            entries = {}
            for key, value in plain.items():
                inner = f"{path}.{(name := self._text(key, path) if _is_choices(path) else key)}".lstrip(".")
                if isinstance(value, str) and self._is_private(inner, value):
                    self.left_out.append(inner)
                elif isinstance(value, str) and _is_env(path) and _is_doubtful(name, value):
                    self._secrets.add(value)
                    self.left_out.append(f"the value of {inner}, which may be a secret")
                    entries[name] = FROM_THE_SHELL
                else:
                    entries[name] = self._cleaned(value, inner)
            return entries
        if _is_secret_parameter(path, plain):
            self._secrets.add(plain)
            self.left_out.append(f"part of {path}")
            return "REMOVED"
        return self._text(plain, path)

    def _text(self, plain: str, path: str) -> str:
        field = path.rpartition(".")[2].lower()
        if path.lower().startswith("libraries"):
            text = self._library_source(plain)
        else:
            self._secrets |= {plain[start:end] for start, end in _secret_spans(plain)}
            # A password may be an ordinary word, which a command may need.
            known = [each for each in self._secrets if (len(each) > 3 if field in _PROSE else is_like_a_key(each, 6))]
            text = without_secrets(plain, known)
            text = _with_gaps(text, doubtful_spans(text)) if field in (*_SHELL_TEXT, *_PROSE) else text
            text = self._without_users(text, field in _SHELL_TEXT, "env." in path)
        self.left_out += [f"part of {'a comment' if path == 'comment' else path}"] * (text != plain)
        return text

    def _library_source(self, source: str) -> str:
        """A folder stays as it is, even in the user's home, since that is where colleagues find it."""
        if re.match(r"(git\+)?https?://|\w+://[^/]*:[^/]*@", source):
            self._secrets |= {source[start:end] for start, end in _secret_spans(source)}
            return without_credentials(source)
        for user in map(re.escape, self.users):
            source = re.sub(rf"(^|://){user}@", r"\1", source)
        return source

    def _without_users(self, text: str, is_shell: bool, is_variable: bool) -> str:
        for user in map(re.escape, self.users):
            home = rf"(?<![\w/.-])/(?:home\w*(?:/\w+)?|Users)/{user}(?![\w.-])"
            name = rf"(?<=/){user}(?![\w.-])|(?<![\w.-]){user}(?=@)"
            text = re.sub(home, _expanded("HOME") if is_shell else r"\g<0>" if is_variable else "~", text)
            text = re.sub(name, _expanded("USER") if is_shell else "USER", text)
        return text

    def _is_private(self, path: str, value: str) -> bool:
        section, _, key = path.lower().rpartition(".")
        if section == "ask" or not value or re.fullmatch(r"\{\w+\}", value):
            return False
        if _PERSONAL_NAME.fullmatch(key) or (value in self.users and key not in ("name", "type", *_SHELL_TEXT)):
            return True
        named = re.search(r"(?:^|\.)(?:(env)|labels|native\.\w+)\.(.+)", path, re.IGNORECASE)
        is_secret = f".{section}.{key}".endswith(".notify.url") or bool(
            named and (is_secret_setting(named[2], value) or (named[1] and _is_secret_variable(named[2], value)))
        )
        if is_secret:
            self._secrets.add(value)
        return is_secret

    def _question(self, name: str, question: Plain, template: dict[str, Plain]) -> Plain:
        """One whose default is secret asks for the answer instead."""
        entries = {"choices": question} if isinstance(question, list) else question
        if not isinstance(entries, dict):
            return question
        places = [f"{_SAYS.get(key, key)}={text}" for key, text in _leaves(template) if f"{{{name}}}" in text]
        places += [f"{option} {{{name}}}" for option in _answers(entries.get(_spelled("option", entries), []))]
        kept = {}
        for key, value in entries.items():
            answers = _answers(value) if key.strip().lower() in ("default", "choices") else []
            secrets = [answer for answer in answers if _is_secret_answer(name, answer, places)]
            if _spelled("choices", entries) in entries:  # `token: [word, char]` is a setting
                secrets = [answer for answer in secrets if is_like_a_key(answer, 6)]
            if secrets or (
                key.strip().lower() == "default" and without_secrets(" ".join(answers)) != " ".join(answers)
            ):
                self._secrets |= set(secrets)
                self.left_out.append(f"ask.{name}.{key}")
            else:
                kept[key] = value
        return question if kept == entries else kept


def _expanded(variable: str) -> Callable[[re.Match[str]], str]:
    """Single quotes are closed around it."""

    def at(match: re.Match[str]) -> str:
        holders = [word for word in words_in(match.string) or () if word.start <= match.start() < word.end]
        before = match.string[max((word.start for word in holders), default=match.start()) : match.start()]
        is_single_quoted = _CLOSED.sub("", before).startswith("'")
        return f"'\"${{{variable}}}\"'" if is_single_quoted else f"${{{variable}}}"

    return at


def _spelled(field: str, entries: dict[str, Plain]) -> str:
    return next((key for key in entries if key.strip().lower() == field), field)


def _is_env(path: str) -> bool:
    return path.lower().rpartition(".")[2] == "env"


def _is_doubtful(name: str, value: str) -> bool:
    """Also a stand-in, whose fingerprint is of no use to another. A part that is surely secret is cut out instead."""
    if STAND_IN.fullmatch(value):
        return value != FROM_THE_SHELL
    return is_doubtful_variable(name, without_secrets(value))


def _is_choices(path: str) -> bool:
    return bool(re.fullmatch(r"ask\.\w+\.choices(\.\d+)?", path.lower()))


def _answers(plain: Plain) -> list[str]:
    """Of a default, or of choices in any of their spellings."""
    if isinstance(plain, list):
        return [answer for item in plain for answer in _answers(item)]
    return list(plain) if isinstance(plain, dict) else [plain]


def _leaves(plain: Plain, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(plain, str):
        yield key, plain
    elif isinstance(plain, dict) and list(plain.values()) == [""]:  # YAML reads a bare {name} so
        yield key, f"{{{next(iter(plain))}}}"
    else:
        for name, item in plain.items() if isinstance(plain, dict) else ((key, item) for item in plain):
            yield from _leaves(item, name)


def _is_secret_answer(name: str, answer: str, places: list[str]) -> bool:
    """By the question's name, or by where its answer goes."""
    if is_secret_setting(name, answer):
        return True
    variables = (place.partition("=")[0] for place in places if re.fullmatch(rf"[A-Z][A-Z\d_]*=\{{{name}\}}", place))
    if any(is_doubtful_variable(variable, answer) for variable in variables):
        return True
    for place in places if is_literal(answer) else ():
        before, _, after = place.partition(f"{{{name}}}")
        if any(start <= len(before) < end for start, end in spans_by_place(before + answer + after)):
            return True
    return False


def _is_secret_variable(name: str, value: str) -> bool:
    return is_bare_key(name, value) or (0, len(value)) in spans_by_look(value)


def _is_secret_parameter(path: str, value: str) -> bool:
    axis = re.search(r"(?:^|\.)sweep\.([^.]+)(?:\.values|\.rows)?(?:\.\d+)?(?:\.(\d+))?$", path, re.IGNORECASE)
    column = int(axis[2] or 0) if axis else 0
    return any(is_secret_setting(name, value) for name in (axis[1].split(",")[column : column + 1] if axis else ()))
