// From a reply, which is untrusted, to HTML.
//
// Models write code, paths, prices and sums without marking them, so only what can hardly be anything but Markdown or
// LaTeX is taken as such. All else stays as written. HTML in a reply stays text, an image becomes a link that loads
// nothing until it is followed, and only web and mail addresses are links.
(() => {
  "use strict";

  const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
  const LONGEST_EMPHASIS = 600;
  const MOST_FORMULA_LINES = 100;
  const DEEPEST = 60; // the parser drops what is nested much deeper

  // Formulas

  const COMMAND = /\\[a-zA-Z]/;
  const WORDS = /[a-z]{2}\s+[a-z\d]|[a-z\d]\s+[a-z]{2}|\s-[a-z]{2}|(?![\p{sc=Latin}\p{sc=Greek}])\p{L}/iu;
  const PRICE = /^\d.*[a-z]{3}/i;
  const ENDS_AS_PATTERN = /[^\s^_][+*]$/; // as in sed's \([0-9]+\)
  const isMath = (tex) => !ENDS_AS_PATTERN.test(tex) && (COMMAND.test(tex) || (/[\p{L}\d]/u.test(tex) && !WORDS.test(tex)));
  const hasOperator = (tex) => /[\\=+^_<>]/.test(tex);
  const isWord = (tex) => /[a-z]{4}/.test(tex) && !hasOperator(tex);
  // Each pattern finds marks around a formula, and its test says whether they can only be meant as such.
  const FORMULAS = [
    {
      marks: /(?<![$\\])\$\$((?:[^$\\]|\\[^]){1,4000})\$\$(?!\$)/y,
      test: (tex) => isMath(tex) && !isWord(tex) && (COMMAND.test(tex) || !/\S\s*\n\s*\S|^ [a-z]{2,} $/i.test(tex)),
      isDisplay: true,
    },
    { marks: /(?<![\w/\\])\\\[([^]{1,4000}?)\\\]/y, test: (tex) => isMath(tex) && hasOperator(tex), isDisplay: true },
    { marks: /(?<![a-zA-Z/\\^'])\\\(([^]{1,4000}?)\\\)/y, test: isMath },
    {
      marks: /(?<![\w$\\])\$((?:[^$`\\\n]|\\.){1,4000})\$(?![\w${(])/y,
      test: (tex) => (COMMAND.test(tex) ? /^\s/.test(tex) === /\s$/.test(tex) : isPlainSum(tex)),
    },
  ];
  const ENDS_AS_NO_FORMULA = /^[\s{/]|[\s/:;([{=-]$|"/;
  const SPACED_EQUATION = /^ [a-z]( |.*[=^<>].* )$/i;
  const isPlainSum = (tex) =>
    isMath(tex) && !isWord(tex) && !PRICE.test(tex) && (!ENDS_AS_NO_FORMULA.test(tex) || SPACED_EQUATION.test(tex));
  // An answer often has no marks around its LaTeX.
  const GROUP = String.raw`\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}`;
  const SYMBOL = String.raw`\\(?:pi|infty|cdot|times|pm|approx|circ|[lg]eq?|neq)(?![\w\\.])`;
  const UNMARKED = String.raw`\\(?:[dt]?frac|sqrt(?:\[\d\])?|boxed|binom|text)(?:${GROUP})+|(?<![a-zA-Z]{2}|[:\\])${SYMBOL}`;
  const UNMARKED_PART = { marks: new RegExp(`(${UNMARKED})`, "y"), test: () => true };
  const HAS_UNMARKED = new RegExp(String.raw`${UNMARKED}|\^\{|\\begin\{`);
  const NAMES_IN_LATEX = new RegExp(String.raw`\\(?:text\w*|math\w+|begin|end)${GROUP}|\\[a-zA-Z]+`, "g");
  const hasWordsOrMarks = (text) =>
    /[a-z]{3}|(?<!\\)[$`]|\\[([]/i.test(text.replace(NAMES_IN_LATEX, " ")) || WORDS.test(text.replace(NAMES_IN_LATEX, "+"));

  function pushFormula(state, written, tex, isDisplay) {
    Object.assign(state.push("formula", "", 0), { content: written, meta: { tex, isDisplay } });
  }

  const inlineFormula = (kinds) => (state, silent) => {
    if (!"$\\".includes(state.src[state.pos])) return false;
    for (const { marks, test, isDisplay } of kinds) {
      marks.lastIndex = state.pos;
      const found = marks.exec(state.src);
      if (!found || marks.lastIndex > state.posMax || !test(found[1])) continue;
      if (!silent) pushFormula(state, found[0], found[1], isDisplay);
      state.pos += found[0].length;
      if (isDisplay && state.src[state.pos] === "\n") state.pos++; // it ends its line anyway
      return true;
    }
    return false;
  };

  const lineOf = (state, at) => state.src.slice(state.bMarks[at] + state.tShift[at], state.eMarks[at]);

  /** A formula on lines of its own, which may start as lists do. One that is not closed is no formula. */
  function blockFormula(state, first, end, silent) {
    const close = { $$: "$$", "\\[": "\\]" }[lineOf(state, first).slice(0, 2)];
    if (typeof close !== "string") return false;
    const lines = [];
    for (let at = first; at < Math.min(end, first + MOST_FORMULA_LINES) && !state.isEmpty(at); at++) {
      lines.push(lineOf(state, at).trimEnd());
      if (!lines.at(-1).includes(close, at === first ? 2 : 0)) continue;
      const written = lines.join("\n");
      const tex = written.slice(2, -2);
      if (at === first || written.indexOf(close, 2) < written.length - 2 || !isMath(tex.replaceAll("\n", ""))) return false;
      if (silent) return true;
      pushFormula(state, written, tex, true);
      state.line = at + 1;
      return true;
    }
    return false;
  }

  // Emphasis: equal runs of asterisks around whole words on one line. Underscores are left to names in code.

  const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]`;
  const WIDE_MARK = String.raw`[\u3000-\u303f\uff01-\uff20\u2013-\u2026\u060c\u061b\u061f]`;
  const opening = (before, run) => String.raw`(?<=^|${before})${run}(?![\s*~.,;:/)\]=])`;
  const closing = (after) => String.raw`(?<![\s*~/\\([])(?:\*+|~+)(?=$|${after})`;
  const EDGE = { before: String.raw`[\s(["'«]|${WIDE_MARK}`, after: String.raw`[\s)\]"'»,;:!?]|\.(?!\w)|${WIDE_MARK}` };
  // One asterisk between Chinese words is a multiplication sign, but two are bold.
  const EMPHASES = [
    [opening(EDGE.before, String.raw`\*`), closing(EDGE.after)],
    [
      opening(`${EDGE.before}|${UNSPACED}|\\*\\*/`, String.raw`(?:\*{2,3}|~~)`),
      `${closing(`${EDGE.after}|${UNSPACED}|-[a-z]|/[a-zA-Z*]`)}|(?<=:|${UNSPACED}|${WIDE_MARK})\\*+`,
    ],
  ].map((patterns) => patterns.map((pattern) => new RegExp(pattern, "yu")));
  const RUN = /(?<![*~])(?:\*+|~+)/y;
  const TAGS = { "*": ["em"], "**": ["strong"], "***": ["em", "strong"], "~~": ["s"] };

  function matchAt(pattern, { src, pos }) {
    pattern.lastIndex = pos;
    return pattern.exec(src)?.[0];
  }

  function emphasis(state, silent) {
    if (silent || !"*~".includes(state.src[state.pos])) return false;
    const [opens, closes] = EMPHASES.find(([opens]) => matchAt(opens, state)) ?? [];
    if (!opens) return false;
    const [start, run] = [state.pos, matchAt(opens, state)];
    const limit = Math.min(state.posMax - run.length, start + LONGEST_EMPHASIS);
    state.pos += run.length;
    while (state.pos <= limit && state.src[state.pos] !== "\n" && matchAt(RUN, state) !== run) {
      state.md.inline.skipToken(state); // past code and formulas, whose asterisks are their own
    }
    const isClosed = state.pos <= limit && matchAt(closes, state) === run;
    if (isClosed) {
      const inner = [];
      state.md.inline.parse(state.src.slice(start + run.length, state.pos), state.md, state.env, inner);
      for (const tag of TAGS[run]) state.push(`${tag}_open`, tag, 1);
      for (const token of inner) state.tokens.push(token);
      for (const tag of TAGS[run].toReversed()) state.push(`${tag}_close`, tag, -1);
    }
    state.pos = isClosed ? state.pos + run.length : start;
    return isClosed;
  }

  /** In don`t, the backtick starts no code. */
  function apostrophe(state, silent) {
    if (!matchAt(/(?<=[a-z])`(?=[a-z])/y, state)) return false;
    if (!silent) state.pending += "`";
    state.pos++;
    return true;
  }

  // Blocks

  // A character that no text holds goes before a mark that is only text, so that the parser does not see it.
  const SHIELD = "\ufdd0";
  const ONLY_TEXT = [
    />\S|> \p{Sc}?\d/u, // >>>, >= or > 5
    /\* (?:\S+ ){0,3}\* \*|\* \* /, // a line of a crontab
    /# +\p{Ll}|#+[ \t]*$|#.*[ \t]#+[ \t]*$/u, // a comment, or "# of"
    /[_~]{3}|_ +_|[*-] +[*-] +[*-][ \t*-]*$|\*{4,}[ \t]*$|\*[ \t]*$/,
  ];
  const LINE_START = String.raw`^(?:[ \t]{0,40}(?:[-+*>]|\d{1,9}[.)])(?=[ \t])){0,40}?[ \t]*`;
  const BEFORE_ONLY_TEXT = new RegExp(`${LINE_START}(?=${ONLY_TEXT.map(({ source }) => source).join("|")})`, "gmu");

  /** The parser would drop a row's surplus cells, and turn \| in a formula into |. Such a table stays text. */
  function wholeTables(parser) {
    const { fn: table, alt } = parser.block.ruler.__rules__.find((rule) => rule.name === "table");
    const cells = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).length;
    function rule(state, first, end, silent) {
      if (first < state.env.notTableUntil) return false;
      const kept = state.tokens.length;
      if (!table(state, first, end, silent)) return false;
      if (silent) return true;
      const rows = Array.from({ length: state.line - first }, (_, row) => lineOf(state, first + row));
      const isDamaged = (row) => cells(row) > cells(rows[0]) || (row.includes("\\|") && /\$|\\\(/.test(row));
      if (!rows.some(isDamaged)) return true;
      [state.env.notTableUntil, state.line, state.tokens.length] = [state.line, first, kept];
      return false;
    }
    parser.block.ruler.at("table", rule, { alt });
  }

  function newParser(formulas, without = []) {
    const parser = markdownit({ html: false, linkify: true });
    parser.disable(["reference", "lheading", "escape", "entity", "autolink", "newline", "emphasis", "strikethrough", ...without]);
    parser.validateLink = (address) => SAFE_LINK.test(address);
    parser.normalizeLinkText = (address) => address;
    parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // or setup.py would be a link
    parser.inline.ruler.before("backticks", "formula", inlineFormula(formulas));
    parser.inline.ruler.before("backticks", "apostrophe", apostrophe);
    parser.inline.ruler.after("backticks", "whole_words", emphasis);
    parser.block.ruler.after("fence", "formula", blockFormula, { alt: ["paragraph", "blockquote", "list"] });
    wholeTables(parser);
    Object.assign(parser.renderer.rules, renderingRules(parser));
    return parser;
  }

  function renderingRules({ utils: { escapeHtml }, renderer }) {
    const { fence } = renderer.rules;
    const formula = ({ content, meta: { tex, isDisplay } }) =>
      `<span class="formula${isDisplay ? " display" : ""}" data-tex="${escapeHtml(tex)}">${escapeHtml(content)}</span>`;
    // Each block takes the direction of its own script.
    const directed = (tokens, at) => `<${tokens[at].tag} dir="auto">`;
    // The policy forbids style attributes, which is how a table's columns would be aligned.
    const cell = (tokens, at) => {
      const side = tokens[at].attrGet("style")?.replace("text-align:", "");
      return `<${tokens[at].tag}${side ? ` class="align-${side}"` : ""}>`;
    };
    return {
      formula: (tokens, at) => formula(tokens[at]),
      fence(tokens, at, ...rest) {
        const { info, content } = tokens[at];
        if (info.trim() === "math") return formula({ content, meta: { tex: content, isDisplay: true } });
        const caption = info.trim() && `<div class="language">${escapeHtml(info.trim())}</div>`;
        return `<div class="code">${caption}${fence(tokens, at, ...rest)}</div>`;
      },
      // It may go on from code above that has no fence, where its indent matters.
      code_block: (tokens, at) => `<pre><code>${escapeHtml(tokens[at].content.replace(/^(?=.)/gm, "    "))}</code></pre>`,
      image: (tokens, at) =>
        `<a href="${escapeHtml(tokens[at].attrGet("src"))}">Image: ${escapeHtml(tokens[at].content || "untitled")}</a>`,
      link_close: (tokens, at) => `${tokens[at - 1].type === "link_open" ? escapeHtml(tokens[at - 1].attrGet("href")) : ""}</a>`,
      paragraph_open: () => "<p>",
      paragraph_close: () => "</p>",
      // An item keeps its own number or sign, which may be a year or a minus.
      list_item_open: (tokens, at) =>
        `<li><span class="marker">${tokens[at].info}${tokens[at].markup.replace("*", "•")}</span><div>`,
      list_item_close: () => "</div></li>",
      bullet_list_open: directed,
      ordered_list_open: directed,
      blockquote_open: directed,
      table_open: directed,
      th_open: cell,
      td_open: cell,
      // A reply's headings rank below the page's own in a screen reader's outline.
      heading_open: () => "<h4>",
      heading_close: () => "</h4>",
    };
  }

  const parsers = {
    reply: newParser(FORMULAS),
    answer: newParser([...FORMULAS, UNMARKED_PART]),
    line: newParser([...FORMULAS, UNMARKED_PART], ["image", "link", "linkify"]),
  };

  /**
   * Return HTML for a `reply`, an `answer` or a `line`, or null where the text is better shown as it is.
   * `isInline` allows no blocks, so that "42." is no list. `isFormula` says that it answers a question in mathematics.
   */
  (globalThis.Folkmoot ??= {}).toHtml = (text, { kind, isInline, isFormula }) => {
    const parser = parsers[kind];
    if (text.includes(SHIELD)) return null;
    if (kind !== "reply" && (isFormula || HAS_UNMARKED.test(text)) && !hasWordsOrMarks(text)) {
      return parser.renderer.rules.formula([{ content: text, meta: { tex: text } }], 0);
    }
    if (isInline) return parser.renderInline(text);
    const tokens = parser.parse(text.replace(BEFORE_ONLY_TEXT, `$&${SHIELD}`), {});
    if (tokens.some((token) => token.level > DEEPEST)) return null;
    return parser.renderer.render(tokens, parser.options, {}).replaceAll(SHIELD, "");
  };
})();
