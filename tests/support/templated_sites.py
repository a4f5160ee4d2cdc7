"""Generated sites whose pages share a template and their prose, and differ in one fact each."""

import random
from dataclasses import dataclass
from itertools import product

from tests.support.site import make_links

LANGUAGES = ("en", "zh")
GENRES = ("products", "versions", "jobs", "api")
PAGES_PER_SECTION = 4

SENTENCES = {
    "en": [
        "Every order is checked by our team, packed with care, and sent on the next working day.",
        "The design has been refined over many years, and it suits both beginners and experts.",
        "We answer questions by mail, usually within a day, and we publish the common ones.",
        "Read the guide before you start, because some of the defaults have changed this year.",
        "Our customers value steady quality, clear terms, and support that is easy to reach.",
        "The documentation describes each option, with examples that you can copy and adapt.",
    ],
    "zh": [
        "每一份订单都由我们的团队检查，仔细包装，并在下一个工作日寄出。",
        "这一设计经过多年改进，既适合初学者，也适合经验丰富的专家。",
        "我们通过邮件回答问题，通常一天之内答复，并公布常见的问题。",
        "开始之前请先阅读指南，因为今年有一些默认设置已经改变。",
        "我们的客户看重稳定的质量、清楚的条款，以及容易联系的支持。",
        "文档说明了每一个选项，并附有可以复制和修改的示例。",
    ],
}
# The heading that the pages of a genre share, and the label of their fact.
LABELS = {
    ("products", "en"): ("Cast iron teapot", "SKU"),
    ("products", "zh"): ("铸铁茶壶", "货号"),
    ("versions", "en"): ("Release notes", "Version"),
    ("versions", "zh"): ("发行说明", "版本"),
    ("jobs", "en"): ("Support engineer", "Location"),
    ("jobs", "zh"): ("技术支持工程师", "工作地点"),
    ("api", "en"): ("remove", "Error code"),
    ("api", "zh"): ("删除", "错误代码"),
}
API_SENTENCES = {"en": "Returns false if the key does not exist.", "zh": "如果键不存在，则返回假。"}
NOTICES = {"en": "Down for maintenance. Please come back soon.", "zh": "系统维护中，请稍后再访问。"}
MENUS = {"en": ("Home", "About us", "Contact"), "zh": ("首页", "关于我们", "联系方式")}

# Where a page states its fact.
PLACEMENTS = {
    "paragraph": "<h1>{heading}</h1>{prose}<p>{label}: {fact}</p>",
    "beside_heading": "<h1>{heading}</h1><div class=meta>{label}: {fact}</div><div>{prose}</div>",
    "header": "<header><h1>{heading}</h1><span>{label}: {fact}</span></header><div>{prose}</div>",
    "above_heading": "<p class=eyebrow>{label}: {fact}</p><h1>{heading}</h1><div>{prose}</div>",
    "heading": "<h1>{heading} {fact}</h1>{prose}",
    "title": "<h1>{heading}</h1>{prose}",
    "table": "<h1>{heading}</h1>{prose}<table><tr><th>{label}<td>{fact}<tr><th>ID<td>7</table>",
    "definition": "<h1>{heading}</h1><dl><dt>{label}<dd>{fact}</dl><div>{prose}</div>",
    "aside": "<h1>{heading}</h1><div>{prose}</div><aside><p>{label}: {fact}</p></aside>",
    "linked_list": "<h1>{heading}</h1><ul>{linked_items}<li>{label}: {fact}</ul>",
}
LAYOUTS = (
    "<nav>{menu}</nav><main>{content}</main><footer>© Example</footer>",
    "<header><nav>{menu}</nav></header><article>{content}</article><footer>© Example</footer>",
    "<div class=menu>{menu}</div><div id=content>{content}</div><div class=footer>© Example</div>",
)


@dataclass(frozen=True)
class FactPage:
    path: str
    fact: str
    html: str
    outage_html: str  # the same title and menu around a maintenance notice


def generate_facts(rng, genre, language):
    """Yield distinct facts of equal length; consecutive ones may differ in one character."""
    if genre == "jobs" and language == "zh":
        parts = product("东西南北青白金银", "安宁平阳州江山川", ["市"])
    elif genre == "jobs":
        parts = product(["Ash", "Elm", "Oak", "Fir", "Yew"], "aeiou", ["ford", "wick", "gate"])
    else:
        prefix = {"products": "TP", "versions": "3.1.", "api": "E"}[genre]
        start = {"en": 100, "zh": 500}[language] + rng.randrange(100)
        parts = ((prefix, str(number)) for number in range(start, start + 200))
    yield from map("".join, parts)


def generate_pages(seed):
    """Return a section of pages for each genre, language and placement of the fact."""
    rng = random.Random(seed)
    pages = []
    for genre, language in product(GENRES, LANGUAGES):
        facts = generate_facts(rng, genre, language)
        for placement in PLACEMENTS:
            pages += generate_section(rng, genre, language, placement, facts)
    return pages


def generate_section(rng, genre, language, placement, facts):
    heading, label = LABELS[genre, language]
    sentences = rng.sample(SENTENCES[language], rng.randint(3, 6))
    prose = [API_SENTENCES[language]] if genre == "api" else sentences
    linked_items = "".join(
        f"<li><a href=/topic/{index}>{sentence[: len(sentence) // 2]}</a>"
        f"{sentence[len(sentence) // 2 :]}"
        for index, sentence in enumerate(SENTENCES[language])
    )
    menu = " ".join(f"<a href=/>{name}</a>" for name in MENUS[language])
    layout = rng.choice(LAYOUTS)
    directory = f"/{language}/{genre}/{placement}/"
    path_format = directory + rng.choice(["{}", "{}.html", "view?id={}"])
    # Some sites name the first page of a section as the canonical page of all.
    canonical = rng.choice(["", "", f'<link rel=canonical href="{path_format.format(0)}">'])
    for index in range(PAGES_PER_SECTION):
        fact = next(facts)
        title = f"{heading} {fact}" if placement in ("title", "heading") else heading
        head = f"<html lang={language}><meta charset=utf-8><title>{title} | Example</title>"
        content = PLACEMENTS[placement].format(
            heading=heading,
            label=label,
            fact=fact,
            prose="".join(f"<p>{sentence}</p>" for sentence in prose),
            linked_items=linked_items,
        )
        notice = f"<p>{NOTICES[language]}</p>"
        yield FactPage(
            path_format.format(index),
            fact,
            head + canonical + layout.format(menu=menu, content=content),
            head + canonical + layout.format(menu=menu, content=notice),
        )


def build_site(pages, *, is_down=False):
    """Return the `pages` of a `MockSite`; with `is_down`, as they are during an outage."""
    bodies = {page.path: page.outage_html if is_down else page.html for page in pages}
    return bodies | {"/": make_links(*bodies)}
