"""What a member wrote stays as written when it is shown, in a real browser."""

# ruff: noqa: F811

import random

import pytest
from browser import PHONE, chromium, page  # noqa: F401

from folkmoot.report.viewer import viewer_script, viewer_style

# Formulas are put back as their source in ⟦⟧, and each kind of markup is named, so that a test can see both.
DESCRIBE = """([texts, className]) => texts.map((text) => {
    const node = Object.assign(document.createElement("div"), { className });
    Folkmoot.renderText(node, text);
    for (const f of node.querySelectorAll(".formula:has(math)")) f.replaceWith(`⟦${f.dataset.tex.trim()}⟧`);
    for (const marked of node.querySelectorAll("em, strong, s, h4, blockquote, :not(pre) > code")) {
        marked.prepend(`<${marked.localName}>`);
        marked.append(`</${marked.localName}>`);
    }
    for (const marker of node.querySelectorAll(".marker")) marker.append(" ");
    for (const block of node.querySelectorAll("p, h4, .language")) block.append("\\n");
    return node.textContent.replace(/\\n+/g, "\\n").trim();
})"""

AS_WRITTEN = [
    "2*3*4 = 24",
    "2**3**4 and a*b*c and (x)*(y)*(z)",
    "f(*args, **kwargs) and g(**a)**2",
    "长*宽*高",
    "SELECT *, count(*) FROM t; /* all */",
    "*.txt, *.py and **/*.md",
    "__init__.py, __name__ and _private_",
    "=SUM($A$1:$B$10)+A$1*$B2",
    "$HOME/bin:$PATH",
    "${A}/${B} and $(date)$(id)",
    "$5/month, or 10$",
    "$5/month…10$",
    "价格是$5，另一个是10$。",
    "It costs $5 or $10, and \\$15.",
    "echo $$ and kill $$",
    "$ ls $ and $$ or $$",
    "C:\\Users\\me\\_build\\*.txt",
    "\\\\server\\share\\(old)\\#1\\",
    "sed 's/\\(a\\)/\\1/' and find . \\( -name a -o -name b \\)",
    "\\[1\\] and ^\\[a\\]$",
    "[1]: https://example.org/a%20b",
    "a[i](x) and <b>&amp;</b> and <https://example.org>",
    "1999. Founded\n1985. Sold\n2020. Closed",
    "007) Bond",
    "- 5\n+ 3",
    ">>> print(1)\n>= 5",
    "# of items: 5",
    "Title\n===",
    "Name: ___\n___",
    "~~~ and ~5 to ~10",
    "don`t and won`t",
    "def f():\n    return 1",
    "| a | b |\n|---|---|\n| 1 | 2 | 3 |",
    "$\\frac{broken$",
    "* * * * * backup.sh\n* 5 * * * sync",
    "> 5 mg is too much\n- > $100",
    "kill $$; echo $$",
    "$$ cheap, $$ fair and a $name$",
    "grep '\\(a\\|b\\)' or \\([0-9]+\\) or \\[a-z+\\]",
    "\ufdd0 is no character",
    "> " * 200 + "deep",
]
MARKED = {
    "**bold**, *slanted*, ***both***, ~~struck~~ and `a*b*`.": "<strong>bold</strong>, <em>slanted</em>, "
    "<em><strong>both</strong></em>, <s>struck</s> and <code>a*b*</code>.",
    "**Step 1:** take **2*3** of *a `*` b*": "<strong>Step 1:</strong> take <strong>2*3</strong> of "
    "<em>a <code>*</code> b</em>",
    "**优点：**速度快，是**“最好”**的": "<strong>优点：</strong>速度快，是<strong>“最好”</strong>的",
    "**$5**/month, **on**/**off**": "<strong>$5</strong>/month, <strong>on</strong>/<strong>off</strong>",
    "def f():\n    x = 1\n\n    return x": "def f():\n    x = 1\n    return x",
    "$x^*$ and \\(0^+\\)": "⟦x^*⟧ and ⟦0^+⟧",
    "**중요**합니다": "<strong>중요</strong>합니다",
    "$x$, $2+3$, $a*b*c$": "⟦x⟧, ⟦2+3⟧, ⟦a*b*c⟧",
    "$ \\pi $, \\(y_1\\) and **$z^2$**": "⟦\\pi⟧, ⟦y_1⟧ and <strong>⟦z^2⟧</strong>",
    "\\( k \\), \\( ABC \\), $ y = 2 $, $1+...+9$": "⟦k⟧, ⟦ABC⟧, ⟦y = 2⟧, ⟦1+...+9⟧",
    "$5 buys $x^2$": "$5 buys ⟦x^2⟧",
    "$$x^2$$ starts, \\[y^2\\] ends": "⟦x^2⟧ starts, ⟦y^2⟧ ends",
    "So\n$$\na\n- b\n$$\nholds": "So\n⟦a\n- b⟧holds",
    "$$ x + 1\n\n**Next**\n\n$$y$$": "$$ x + 1\n<strong>Next</strong>\n⟦y⟧",
    "$$ x\n**Next** step": "$$ x\n<strong>Next</strong> step",
    "## Plan\n* one\n> said": "<h4>Plan</h4>\n• one\n<blockquote>said\n</blockquote>",
    "```sh -e\n>>> a\n# b\n```": "sh -e\n>>> a\n# b",
    "[the docs](https://example.org) [](https://example.org/a)": "the docs https://example.org/a",
}
ANSWERS = {
    "\\frac{\\pi}{4}": "⟦\\frac{\\pi}{4}⟧",
    "x = 2^{10}": "⟦x = 2^{10}⟧",
    "It is \\frac{1}{2} of $x$": "It is ⟦\\frac{1}{2}⟧ of ⟦x⟧",
    "42.": "42.",
    "# 1": "# 1",
    "C:\\times\\pi": "C:\\times\\pi",
}


@pytest.fixture
def viewer(page):
    page.set_content(f"<!doctype html><style>{viewer_style()}</style><body><script>{viewer_script()}</script>")
    return page


def surprises(viewer, expected, kind="fm-text"):
    shown = zip(expected, viewer.evaluate(DESCRIBE, [list(expected), kind]), strict=True)
    return [(text, seen) for text, seen in shown if seen != expected[text]]


def show(viewer, text):
    draw = "(text) => Folkmoot.renderText(document.body.appendChild(Folkmoot.make('div', 'fm-text')), text)"
    viewer.evaluate(draw, text)


def test_only_real_markup_is_rendered(viewer):
    assert surprises(viewer, {text: text for text in AS_WRITTEN}) == []
    assert surprises(viewer, MARKED) == []
    for kind in ("fm-answer", "fm-brief"):
        assert surprises(viewer, ANSWERS, kind) == []
    maths = {"1/2": "⟦1/2⟧", "50%": "⟦50%⟧", "no solution": "no solution"}
    assert surprises(viewer, maths, "fm-answer fm-math") == []


def test_a_formula_keeps_what_follows_a_percent_sign(viewer):
    show(viewer, "$x = 50% + y$")
    assert viewer.text_content("math") == "x=50%+y"


def test_texts_that_stay_as_written_do_so_among_each_other_and_among_markup(viewer):
    dice = random.Random(0)
    inline = [text for text in AS_WRITTEN[:22] if "\n" not in text]
    markup = {"**bold**": "<strong>bold</strong>", "*so*": "<em>so</em>", "`x`": "<code>x</code>", "$y^2$": "⟦y^2⟧"}
    expected = {}
    for _ in range(500):
        pieces = dice.choices([*inline, *markup, *markup], k=dice.randint(2, 6))
        gaps = dice.choices([" and then ", "\nthen ", "\n\n"], k=len(pieces))
        text = "".join(piece + gap for piece, gap in zip(pieces, gaps, strict=True)) + "the end"
        seen = "".join(markup.get(piece, piece) + gap for piece, gap in zip(pieces, gaps, strict=True)) + "the end"
        expected[text] = seen.replace("\n\n", "\n")
    assert surprises(viewer, expected) == []


def test_any_text_loses_nothing_but_the_marks_of_what_is_drawn(viewer):
    """Writing each drawn element back as Markdown gives the text again, spacing aside."""
    write_back = """(texts) => texts.map((text) => {
        const node = document.createElement("div");
        node.innerHTML = Folkmoot.toHtml(text, { kind: "reply" });
        const marks = { em: "*", strong: "**", s: "~~" };
        for (const each of node.querySelectorAll("em, strong, s")) {
            each.prepend(marks[each.localName]);
            each.append(marks[each.localName]);
        }
        for (const sign of node.querySelectorAll(".marker")) sign.textContent = sign.textContent.replace("•", "*");
        for (const heading of node.querySelectorAll("h4")) heading.prepend("#");
        return node.textContent;
    })"""
    dice = random.Random(0)
    pieces = [*"*_$\\[]()~&<!+-.:;=^{}%/'\"|", *"ab1好ع", "**", "$$", "\\(", "\\)", "\\[", "\\]", "&lt;", "1999. "]
    pieces += ["- ", "\n# A", "[1]: ", "https://a.org/", "word", " ", " ", " ", "\n", "\n", "\n\n", "    "]
    texts = ["".join(dice.choices(pieces, k=dice.randint(1, 25))) for _ in range(5000)]
    lost = {
        text: back
        for text, back in zip(texts, viewer.evaluate(write_back, texts), strict=True)
        if "".join(text.split()) != "".join(back.split())
    }
    # A rule across the page and a link show no marks that could be written back.
    assert {text: back for text, back in lost.items() if not any(m in text for m in ("---", "***", "](http"))} == {}


def test_a_wide_formula_scrolls(viewer):
    viewer.set_viewport_size(PHONE)
    terms = "+".join(f"x_{{{n}}}" for n in range(40))
    show(viewer, f"Inline $\\frac{{{terms}}}{{2}}$ and apart: $$\\frac{{{terms}}}{{3}}$$")
    reach = (
        "(all) => all.map((f) => ((f.scrollLeft = 9999), [f.scrollLeft > 0, f.getBoundingClientRect().right <= 390]))"
    )
    assert viewer.locator(".formula").evaluate_all(reach) == [[True, True]] * 2


def test_each_line_runs_in_the_direction_of_its_script(viewer):
    show(viewer, "In Arabic:\nمرحبا Python عالم!")
    left_of = """(letters) => [...letters].map((letter) => {
        const [text, range] = [document.querySelector("p").firstChild, new Range()];
        range.setStart(text, text.data.indexOf(letter));
        range.setEnd(text, text.data.indexOf(letter) + 1);
        return range.getBoundingClientRect().left;
    })"""
    english, arabic = viewer.evaluate(left_of, "IA"), viewer.evaluate(left_of, "مPع!")
    assert english == sorted(english) and arabic == sorted(arabic, reverse=True)
