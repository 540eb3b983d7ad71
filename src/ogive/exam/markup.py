"""Question text as safe HTML: Markdown, with formulas as MathML and images inlined."""

import base64
import re
from functools import cache
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image

from ogive import limits
from ogive.notices import InputError

TEXT_TAGS = "p br em strong code pre ul ol li blockquote table thead tbody tr th td img hr div span"
MATH_TAGS = (
    "math mrow mi mn mo ms mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover mtable mtr mtd "
    "mstyle mpadded mphantom menclose"
)
SPOKEN = {"mfrac": " over ", "msup": " to the power ", "msub": " sub ", "mroot": " root "}
MATH_ATTRIBUTES = (
    "aria-label display mathvariant stretchy fence accent linethickness displaystyle width columnalign notation form"
)
PRODUCT = re.compile(r"(?<=[^\W_]|\))\*+(?=[^\W_]|\()")


def _product(state: StateInline, silent: bool) -> bool:
    """Keep the stars of 2*3*4, which Markdown would turn into an emphasised 3."""
    found = PRODUCT.match(state.src, state.pos)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _spoken(element: Element) -> str:
    """A formula in words, which names an option that is nothing but a formula."""
    parts = [_spoken(child) for child in element]
    if element.tag in SPOKEN and len(parts) == 2:
        return SPOKEN[element.tag].join(f"({part})" if " " in part else part for part in parts)
    return "square root of " * (element.tag == "msqrt") + " ".join(filter(None, [element.text, *parts]))


def _formula(latex: str, options: dict[str, Any]) -> str:
    try:
        math = convert_to_element(latex.strip(), display="block" if options["display_mode"] else "inline")
    except Exception as error:
        raise InputError(f"the formula ${latex}$ cannot be read as LaTeX. For a dollar sign, write \\$.") from error
    for element in math.iter():
        element.text = unescape(element.text or "")
        if element.tag == "mi" and re.fullmatch(r"\\[A-Za-z]+", element.text):
            raise InputError(f"the formula ${latex}$ has the unknown command {element.text}.")
    math.set("aria-label", _spoken(math))
    return tostring(math, "unicode")


def _image(renderer: Any, tokens: Any, index: int, options: Any, environment: dict[str, Any]) -> str:
    token, folder = tokens[index], environment["folder"]
    name = unquote(token.attrs["src"]).replace("\\", "/")
    path = (folder / name).resolve()
    if not token.content.strip():
        raise InputError(f"the image {name} has no alt text. Write it as ![what it shows]({name}).")
    if not (path.is_relative_to(folder.resolve()) and path.is_file()):
        raise InputError(f"the image {name} must be a file in or below the folder of the questions.")
    limits.IMAGE_KILOBYTES.check(path.stat().st_size / 1000, f"the image {name}")
    kind = "image/svg+xml"
    if path.suffix.lower() != ".svg":
        try:
            with Image.open(path, formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
                kind = str(image.get_format_mimetype())
        except (OSError, Image.DecompressionBombError):
            raise InputError(f"the image {name} must be a PNG, JPEG, GIF, WebP or SVG file.") from None
    return (
        f'<img alt="{escape(token.content)}" src="data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}">'
    )


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    parser.disable(["link", "autolink", "reference", "heading", "lheading"])
    dollarmath_plugin(
        parser, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True, renderer=_formula
    )
    parser.inline.ruler.before("emphasis", "product", _product)
    parser.add_render_rule("image", _image)
    return parser


def as_html(text: str, folder: Path, where: str, inline: bool) -> str:
    """A stem or, if `inline`, an option. HTML in the text is shown as text. Images come from the folder."""
    limits.QUESTION_CHARACTERS.check(len(text), where)
    try:
        html = (_markdown().renderInline if inline else _markdown().render)(text, {"folder": folder})
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    attributes = {tag: set(MATH_ATTRIBUTES.split()) for tag in MATH_TAGS.split()} | {
        "img": {"alt", "src"},
        "ol": {"start"},
    }
    return nh3.clean(html, tags={*TEXT_TAGS.split(), *MATH_TAGS.split()}, attributes=attributes, url_schemes={"data"})
