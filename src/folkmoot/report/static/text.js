// Showing a reply with its Markdown, formulas and coloured code. A Content-Security-Policy stands behind markup.js.
(() => {
  "use strict";

  // Past these limits a text is shown as it is, so that no reply can stall the page.
  const MOST_MARKDOWN = 100_000;
  const MOST_FORMULA_MARKS = 1_000;
  const MOST_CODE = 20_000;
  const MOST_FORMULA = 4_000;
  const MOST_TYPESET = 20_000; // in all of a text's formulas
  const FORMULA_MARK = /\$|\\[([]/g;
  // A macro can expand a thousandfold. alignat makes as many columns as it is told to, also under a name built in pieces.
  const DEFINES_MACRO = /\\([gex]?def|(future)?let|(new|renew|provide)command)(?![a-z])/;
  const MAY_BE_ALIGNAT = /align(ed)?at|\\begin(?!\s*\{[a-zA-Z]+\*?\})/;
  const ADDRESS = document.currentScript.src; // empty in a report, which has only the libraries that it holds

  const loading = new Map();

  /** Call `use` once the library is there: at once if it already is, so that streaming text does not flicker. */
  function withLibrary(name, path, use) {
    if (window[name]) return use(window[name]);
    if (!ADDRESS) return;
    if (!loading.has(name)) {
      const script = Object.assign(document.createElement("script"), { src: new URL(path, ADDRESS) });
      loading.set(name, new Promise((loaded) => script.addEventListener("load", loaded)));
      document.head.append(script);
    }
    loading.get(name).then(() => use(window[name]));
  }

  function typeset(formula) {
    const written = formula.textContent;
    const tex = formula.dataset.tex.replace(/(?<!\\)%/g, "\\%"); // a percent sign would hide the rest of its line
    if (tex.length > MOST_FORMULA || DEFINES_MACRO.test(tex) || MAY_BE_ALIGNAT.test(tex)) return;
    withLibrary("temml", "vendor/temml/temml.min.js", (temml) => {
      const displayMode = formula.classList.contains("display");
      try {
        temml.render(tex, formula, { displayMode, throwOnError: true, trust: false, maxSize: [10, 100] });
        // \label and \ref would let a reply take the id of one of the page's controls, or link to one of its views.
        for (const named of formula.querySelectorAll("[id], [href]")) {
          named.removeAttribute("id");
          named.removeAttribute("href");
        }
      } catch {
        formula.textContent = written; // half written as yet, or not LaTeX at all
      }
    });
  }

  function colour(code) {
    const language = code.className.replace("language-", "");
    if (code.textContent.length > MOST_CODE) return;
    withLibrary("hljs", "vendor/highlight.js/highlight.min.js", (hljs) => {
      if (hljs.getLanguage(language)) code.innerHTML = hljs.highlight(code.textContent, { language }).value;
    });
  }

  function toHtml(element, text) {
    if (text.length > MOST_MARKDOWN || text.match(FORMULA_MARK)?.length > MOST_FORMULA_MARKS) return null;
    const kind = element.matches(".fm-brief") ? "line" : element.matches(".fm-answer, .fm-answer-long") ? "answer" : "reply";
    return Folkmoot.toHtml(text, {
      kind,
      isInline: element.matches(".fm-brief, .fm-answer"),
      isFormula: element.matches(".fm-math"),
    });
  }

  /** Fill `element` with a text. Its classes say whether that is a reply, an answer or one line of either. */
  Folkmoot.renderText = (element, text) => {
    const html = toHtml(element, text);
    element.classList.toggle("fm-plain", html === null);
    element.classList.toggle("prose", html !== null && !element.matches(".fm-brief"));
    if (html === null) {
      element.textContent = text;
      return;
    }
    element.innerHTML = html;
    for (const link of element.querySelectorAll("a")) {
      const title = [link.title, link.href].filter(Boolean).join("\n");
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer nofollow", title });
    }
    for (const wide of element.querySelectorAll("pre, table")) wide.tabIndex = 0; // so that keys can scroll it
    let room = MOST_TYPESET;
    for (const formula of element.querySelectorAll(".formula")) {
      room -= formula.textContent.length;
      if (room >= 0) typeset(formula);
    }
    element.querySelectorAll("pre > code[class]").forEach(colour);
  };
})();
