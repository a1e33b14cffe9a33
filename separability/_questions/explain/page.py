"""An explanation as HTML: a card for a notebook, or a whole page that fetches nothing."""

from typing import TYPE_CHECKING

from separability._answer.rendering import Citing
from separability._questions.explain.drawings import inert, pair_grid, scatter
from separability._questions.explain.text import PAIRS, Section, sections

if TYPE_CHECKING:
    from separability._questions.explain.answer import Explanation

_KINDS = {True: "yes", False: "no", None: "undecided"}
# Each rule starts with &, which stands for the report, so that none touches a notebook's own page.
_STYLE = """
&{font:15px/1.5 system-ui,sans-serif;text-align:left;overflow-wrap:anywhere}
&{max-width:62em;margin:auto}
& h1{font-size:1.25em;line-height:1.35;margin:0 0 .4em}
& h2{font-size:1em;margin:0 0 .3em}
& p{margin:.3em 0}
& header{border-left:5px solid #888;padding:.2em 0 .2em .9em}
& header.yes{border-color:#2f7ed8} & header.no{border-color:#e8730c}
& .caution{background:#f2b01e33;padding:.3em .5em;border-radius:4px}
& figure{margin:1.2em 0;display:block}
& figcaption,& footer,& .ticks,& .key{font-size:.87em}
& figcaption,& footer,& .ticks{opacity:.75}
& footer{margin-top:1em}
& .cloud{display:block;width:100%;height:clamp(240px,42vw,380px);outline:1px solid #8886}
& line,& .ring{stroke:currentColor;fill:none} & .ring{opacity:.7} & .gap{fill:#8883}
& .ticks{display:flex;justify-content:space-between;position:relative}
& .zero{position:absolute;transform:translateX(-50%)}
& .key{display:flex;flex-wrap:wrap;gap:.2em 1.2em;margin:.3em 0}
& .key svg{width:14px;height:14px;margin-right:.3em;vertical-align:-2px}
& .key i{font-style:normal;padding:0 .35em;margin-right:.4em}
& .parts{display:flex;flex-wrap:wrap;gap:.9em;margin-top:1em}
& section{flex:1 1 24em;min-width:0;border:1px solid #8886;border-radius:6px;padding:.7em .9em}
& section.wide{flex-basis:100%}
& .scroll{overflow-x:auto;margin-top:.4em}
& table{border-collapse:collapse;font-size:.93em;margin:0;table-layout:auto;color:inherit}
& th,& td{text-align:left;padding:.15em .9em .15em 0;white-space:nowrap;vertical-align:top}
& td:last-child{white-space:normal;min-width:7em;padding-right:0}
& .pairs{border-collapse:separate;border-spacing:2px}
& .pairs tr>:is(td,th){min-width:1.7em;padding:.1em 0;text-align:center;vertical-align:bottom}
& .pairs th div{white-space:nowrap;overflow:hidden;text-overflow:ellipsis;max-inline-size:9em}
& .pairs [scope=row]{text-align:right;padding-right:.4em}
& .turned{writing-mode:vertical-rl;text-orientation:sideways;transform:rotate(180deg);margin:auto}
& .apart{background:#2f7ed840} & .mixed{background:#c85a00;color:#fff} & .open{background:#8884}
""".replace("&", ".separability-report")


def as_card(found: "Explanation", cite: Citing) -> str:
    verdict, *others = sections(found, cite)
    picture = found.picture and scatter(found.picture, found.verdict.question.shape[0])
    # The last two classes stop a notebook from typesetting what lies between two dollar signs.
    return (
        f'<div class="separability-report tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>\n'
        f'<header class="{_KINDS[found.separable]}"><h1>{inert(verdict.title)}</h1>'
        f"{_paragraphs(verdict)}</header>\n{picture or ''}\n"
        f'<div class="parts">{"".join(_section(section, found) for section in others)}</div>'
        f"<footer>Made by separability in {found.seconds:.2g} s.</footer></div>"
    )


def as_page(found: "Explanation", cite: Citing) -> str:
    """In ASCII, so that it reads the same in whatever encoding it is saved."""
    page = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="color-scheme" content="light dark">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f'<title>Separability report</title></head>\n<body style="margin:1.2em">\n'
        f"{as_card(found, cite)}\n</body></html>\n"
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _paragraphs(section: Section) -> str:
    return "".join(
        f'<p class="caution">{inert(line)}</p>'
        if line.startswith(("Caution:", "Fragile"))
        else f"<p>{inert(line)}</p>"
        for line in section.sentences
    )


def _section(section: Section, found: "Explanation") -> str:
    body, kind = _paragraphs(section), ""
    if section.table:
        rows = (
            "".join(f"<{tag}>{inert(cell)}</{tag}>" for cell in row)
            for tag, row in zip(["th", *["td"] * len(section.table)], section.table, strict=False)
        )
        body += f'<div class="scroll"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>'
    if section.title == PAIRS and found.pairs is not None:
        body, kind = body + pair_grid(found.pairs), ' class="wide"'
    return f"<section{kind}><h2>{inert(section.title)}</h2>{body}</section>\n"
