"""Finds new error handlers that hide a failure, or answer with data that is made up."""

import re
from collections.abc import Iterable, Iterator

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.source_syntax import Handler, children, is_logging
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import ChangedFunction
from coordinator.evaluation.proof.constants import (
    HTTP_STATUSES,
    NUMBER,
    Atom,
    Constant,
    Specificity,
    literals,
    shown,
    specificity,
)
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.task import name_pattern

_ASKS_TO_GO_ON = (
    r"\b(ignor\w+|skip\w*|swallow\w*|suppress\w*|fall(s|ing)?.?back|defaults?|best.effort|tolera\w+"
    r"|graceful\w*|catch\w*|recover\w*|isolat\w+|continu\w+|(keeps?|carr\w+) (going|on)|safe\w*"
    r"|(never|not|n't|without|instead of|rather than) (\w+ )?"
    r"(rais|throw|stop|prevent|abort|block)\w*"
    r"|(returns?|gives?|yields?|resolves? (to|with)|treat\w* .{0,30}as) (an? )?"
    r"`?(none|null|nil|undefined|false|empty|\[\]|\{\}|0|zero|missing))(?!\w)"
)
_ASKS_FOR_AN_ERROR = re.compile(
    r"(?i)\b(rais|throw|propagat|surfac|reject)\w*|\b(returns?|reports?|with) (\w+ ){0,2}errors?\b"
    r"|\berrors? (is|are) (returned|reported)|non-?zero"
)
_FIX = "Handle the cause, or let the error reach the caller."


def hidden_errors(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield at most one concern for each changed function."""
    for changed in work.source.functions:
        syntax = changed.now.syntax
        found = [
            concern
            for node in descendants(changed.now.body)
            for handler in syntax.handlers(node)
            if _is_new(changed, handler) and _drops_the_error(changed, handler)
            if (concern := _judge(work, changed, handler))
        ]
        found += _made_up_defaults(work, changed)
        if found:
            yield min(found, key=lambda concern: (concern.condition is None, concern.line))


def _is_new(changed: ChangedFunction, handler: Handler) -> bool:
    if changed.before is None:
        return changed.is_new
    old = changed.before
    known = (each for node in descendants(old.body) for each in old.syntax.handlers(node))
    tokens = changed.now.file.tokens(handler.node)
    return all(old.file.tokens(each.node) != tokens for each in known)


def _drops_the_error(changed: ChangedFunction, handler: Handler) -> bool:
    """Return whether the handler neither raises nor hands the error on. Logging is neither."""
    nodes = [n for s in handler.statements if not is_logging(s) for n in descendants(s)]
    raises = any(re.match(changed.now.syntax.raises, text_of(node)) for node in nodes)
    if _passes_other_kinds_on(handler):
        return not handler.statements[1:]
    return not raises and not any(handler.error == text_of(node) for node in nodes if handler.error)


def _passes_other_kinds_on(handler: Handler) -> bool:
    """Return whether a JavaScript handler narrows itself to one kind of error."""
    first = text_of(next(iter(handler.statements), None))
    return bool(re.match(r"if \(!\(\w+ instanceof \w+\)\)[\s{]*throw", first))


def _answer(changed: ChangedFunction, handler: Handler) -> Constant | None:
    """Return the fixed value that the handler returns or assigns."""
    syntax = changed.now.syntax
    for statement in reversed(handler.statements):
        node = syntax.unwrapped(statement)
        assignment = syntax.assigned(node)
        value = next(iter(children(node)), None) if node.type == "return_statement" else node
        if answer := changed.now.file.constants.read(assignment[1] if assignment else value):
            return answer
    return None


def _judge(work: WorkAnalysis, changed: ChangedFunction, handler: Handler) -> Concern | None:
    function, task, answer = changed.now, work.task, _answer(changed, handler)
    is_data = _is_made_up(work, answer.telling if answer else _of_callee(work, changed, handler))
    last = text_of(next(reversed(handler.statements), None))
    said = text_of(answer.node) if answer else last.removeprefix("return ").removesuffix(";")
    claims_success = bool(re.fullmatch(r"(?i)true(, nil)?|.*\b(ok|success)\W+(true.*|\W*)", said))
    narrowed = _passes_other_kinds_on(handler)
    does_more = (
        answer is None
        and not narrowed
        and any(
            not is_logging(s)
            and not re.match(
                r"print\(|console\.log|pass|continue|break|return;?$|\.\.\.", text_of(s)
            )
            for s in handler.statements
        )
    )
    allowed = task.says(_ASKS_TO_GO_ON)
    if is_data or (claims_success and handler.broad):
        issue = (
            f"On an error, {function.title}() answers `{shorten(said, 80)}` as if it had worked."
        )
        plain = not allowed
    elif does_more:
        return None
    elif narrowed or not handler.broad:
        # A criterion such as "it imports without raising" does not ask for the error to be hidden.
        is_asked = re.search(_ASKS_TO_GO_ON, task.description, re.IGNORECASE)
        if is_asked or not _is_the_symptom(work, handler):
            return None
        issue = f"{function.title}() now hides the error that the task reports, and not its cause."
        plain = True
    elif _wraps_old_code(changed, handler):
        issue = f"{function.title}() now hides every error of code that was there before."
        plain = not allowed and (work.is_asked_for(function) or bool(work.claimed_behaviours))
    elif allowed:
        return None
    else:
        issue = f"{function.title}() catches every error and goes on as if there were none."
        plain = work.is_asked_for(function) and any(
            _ASKS_FOR_AN_ERROR.search(criterion) for criterion in task.criteria
        )
    line = handler.node.start_point[0] + 1
    return concern_about(function, AttentionKind.HIDDEN_ERROR, issue, _FIX, plain=plain, line=line)


def _is_made_up(work: WorkAnalysis, atoms: tuple[Atom, ...]) -> bool:
    new = [atom for atom in atoms if work.is_new_value(atom)]
    return any(specificity(atom) is Specificity.DATA for atom in new) or len(new) > 2


def _of_callee(work: WorkAnalysis, changed: ChangedFunction, handler: Handler) -> tuple[Atom, ...]:
    """Return the figures, if several, in the new function whose result the handler returns."""
    called = re.match(
        r"return (?:\w+\.)?(\w+)\(", text_of(next(reversed(handler.statements), None))
    )
    for other in work.source.functions if called else ():
        if called and other.is_new and other.now.name == called[1] and other != changed:
            figures = _figures(literals(other.now.body, other.now.syntax))
            return figures if figures[1:] else ()
    return ()


def _figures(atoms: Iterable[Atom]) -> tuple[Atom, ...]:
    numbers = (atom for atom in atoms if not isinstance(atom, str) or NUMBER.fullmatch(atom))
    return tuple(
        n for n in numbers if specificity(n) is Specificity.DATA and n not in HTTP_STATUSES
    )


def _made_up_defaults(work: WorkAnalysis, changed: ChangedFunction) -> Iterator[Concern]:
    """Yield a concern if a new table of figures stands in for data that is missing."""
    function = changed.now
    for node in descendants(function.body):
        if text_of(node.child_by_field_name("operator")) not in ("or", "||", "??"):
            continue
        default = function.file.constants.read(node.child_by_field_name("right"))
        figures = _figures(default.atoms) if default and work.source.is_added(default.node) else ()
        if figures[1:] and all(map(work.is_new_value, figures)):
            issue = (
                f"Where data is missing, {function.title}() uses figures that the task does not"
                f" give, such as {shown(figures[0])}, as if they were real."
            )
            fix = "Read the real data, and let it be an error if there is none."
            plain = not work.task.says(_ASKS_TO_GO_ON)
            kind, line = AttentionKind.HIDDEN_ERROR, node.start_point[0] + 1
            yield concern_about(function, kind, issue, fix, plain=plain, line=line)


def _is_the_symptom(work: WorkAnalysis, handler: Handler) -> bool:
    """Return whether the task's description, and none of its criteria, names what is caught."""
    header = text_of(handler.node).partition("\n")[0]
    caught = re.findall(r"\b(?:Err(?=[A-Z]))?((?:[A-Z][a-z]+){2,})\b", header)
    caught += re.findall(r"instanceof (\w+)", text_of(handler.node))
    patterns = [name_pattern(name) for name in caught]
    if not work.task.says(r"\b(dies|crash\w*|fails?|failing|aborts?|blows up) (\w+ ){0,3}with\b"):
        return False
    criteria = " ".join(work.task.criteria)
    return any(re.search(p, work.task.description) and not re.search(p, criteria) for p in patterns)


def _wraps_old_code(changed: ChangedFunction, handler: Handler) -> bool:
    """Return whether the handler guards statements or calls that the function had before."""
    if changed.before is None or handler.guarded is None:
        return False
    old, syntax = "\0".join(changed.before.tokens), changed.now.syntax
    guarded = syntax.statements(handler.guarded)
    if all("\0".join(changed.now.file.tokens(statement)) in old for statement in guarded):
        return True
    callees = (children(n)[0] for n in descendants(handler.guarded) if n.type in syntax.calls)
    names = {text_of(callee) for callee in callees if callee.type == "identifier"}
    return not handler.statements and bool(names) and names <= changed.before.words
