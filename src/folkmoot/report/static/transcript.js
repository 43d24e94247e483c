// The view of one discussion, shared by the HTML report and the web page. All facts and their wording come from
// report/transcript.py. It builds nodes and sets their text, and leaves replies to text.js.
(() => {
  "use strict";

  const Folkmoot = (globalThis.Folkmoot ??= {});
  const HUES = 8;
  const LONG_REPLY = { characters: 600, lines: 12 };
  const canvases = new WeakMap();
  const drawnFrom = new WeakMap();

  /**
   * Draw a discussion. Call it again with the same element as it grows: only what has changed is drawn again.
   * With `leaveOut`, a card that is being waited for has a button, which calls it with the card's key.
   * A live view with `live` set to false shows its unfinished replies as cut short.
   */
  Folkmoot.renderVerdict = (element, view, { leaveOut } = {}) => {
    const canvas = canvasFor(element, view);
    Object.assign(canvas, { texts: view.texts, isLive: view.live, leaveOut });
    element.setAttribute("aria-busy", view.live);
    view.rounds.forEach((round, index) => drawRound(canvas, round, index));
    redraw(canvas.map, [view.map, view.live], () => (view.map ? positionMap(view.map, view.live) : []));
    redraw(canvas.outcome, view.outcome, () => (view.outcome ? [outcome(view.outcome)] : []));
  };

  /** Fill `node` with a text on one line. `isMath` says that all of it is a formula. */
  Folkmoot.renderLine = (node, text, isMath = false) => {
    node.classList.add("fm-brief");
    node.classList.toggle("fm-math", isMath);
    node.title = text.replace(/\s+/g, " ").trim();
    Folkmoot.renderText(node, node.title);
    return node;
  };

  // Small pieces

  function make(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
    return node;
  }

  Folkmoot.make = make;

  function showAsWritten(element, text) {
    element.classList.replace("prose", "fm-plain");
    element.textContent = text;
  }

  function button(className, label, onClick) {
    const node = make("button", `fm-action ${className}`, label);
    node.type = "button";
    node.addEventListener("click", onClick);
    return node;
  }

  function redraw(node, inputs, draw) {
    const drawn = JSON.stringify(inputs);
    if (drawnFrom.get(node) === drawn) return;
    drawnFrom.set(node, drawn);
    node.replaceChildren(...draw());
  }

  const hue = (chip) => (chip?.state === "failed" ? "fm-failed" : `fm-hue-${chip?.camp == null ? "none" : chip.camp % HUES}`);

  const isUnderWay = (chip) => chip?.state === "writing" || chip?.state === "waiting";
  const asOfNow = (chip, isLive) => (isUnderWay(chip) && !isLive ? { text: "cut short" } : chip);

  function chip(drawn) {
    const node = make("span", `fm-chip ${hue(drawn)}${isUnderWay(drawn) ? ` fm-${drawn.state}` : ""}`);
    node.dir = "auto";
    return Folkmoot.renderLine(node, drawn.text, Boolean(drawn.math));
  }

  /** A text, with a button that shows its source wherever it is rendered as anything else. */
  function passage(className) {
    const body = make("div", className);
    body.dir = "auto";
    let [text, isSource] = ["", false];
    const source = button("fm-source", "Source", () => {
      isSource = !isSource;
      show(text);
    });
    function show(newText) {
      text = newText;
      body.classList.toggle("fm-as-source", isSource);
      (isSource ? showAsWritten : Folkmoot.renderText)(body, text);
      source.setAttribute("aria-pressed", isSource);
      source.hidden = !text;
    }
    return { body, source, show };
  }

  function prose(className, text) {
    const { body, source, show } = passage(className);
    show(text);
    return [body, source];
  }

  // Replies, round by round

  function canvasFor(element, view) {
    let canvas = canvases.get(element);
    const keys = new Set(view.rounds.flatMap((round) => round.cards.map((card) => card.key)));
    if (canvas?.rounds.parentNode === element && [...canvas.cards.keys()].every((key) => keys.has(key))) return canvas;
    canvas = { rounds: make("div", "fm-rounds"), map: make("div", "fm-map"), outcome: make("div", "fm-outcome") };
    Object.assign(canvas, { sections: new Map(), cards: new Map() });
    canvases.set(element, canvas);
    element.classList.add("fm-verdict");
    element.replaceChildren(canvas.rounds, canvas.map, canvas.outcome);
    return canvas;
  }

  function place(parent, child, index) {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  }

  function drawRound(canvas, { key, title, gist, cards }, index) {
    if (!canvas.sections.has(key)) {
      canvas.sections.set(key, make("section", "fm-round", make("h3", "fm-heading"), make("div", "fm-replies")));
    }
    const section = canvas.sections.get(key);
    const [heading, replies] = section.children;
    place(canvas.rounds, section, index);
    redraw(heading, [title, gist], () => [title, make("span", "fm-gist", gist)]);
    cards.forEach((drawn, position) => {
      if (!canvas.cards.has(drawn.key)) canvas.cards.set(drawn.key, newCard(canvas, drawn.key));
      const card = canvas.cards.get(drawn.key);
      place(replies, card.node, position);
      drawCard(canvas, card, drawn);
    });
  }

  function newCard(canvas, key) {
    const card = { head: make("header", "fm-card-head"), note: make("p", "fm-note"), moved: make("p", "fm-moved") };
    Object.assign(card, passage("fm-text"));
    card.more = button("fm-more", "Show all", () => {
      const open = card.body.classList.toggle("fm-open");
      card.more.textContent = open ? "Show less" : "Show all";
      card.more.setAttribute("aria-expanded", open);
    });
    card.more.setAttribute("aria-expanded", false);
    card.leaveOut = button("fm-leave-out", "Decide without it", () => canvas.leaveOut(key));
    const actions = make("div", "fm-actions", card.more, card.source);
    card.node = make("article", "", card.head, card.note, card.leaveOut, card.moved, card.body, actions);
    return card;
  }

  function drawCard(canvas, card, drawn) {
    drawn = { ...drawn, chip: asOfNow(drawn.chip, canvas.isLive) };
    const streaming = isUnderWay(drawn.chip);
    const text = canvas.texts[drawn.key] ?? "";
    if (card.text !== text || card.streaming !== streaming) {
      Object.assign(card, { text, streaming });
      card.show(text);
      const long = text.length > LONG_REPLY.characters || text.split("\n").length > LONG_REPLY.lines;
      card.body.classList.toggle("fm-long", long);
      card.more.hidden = !long;
      card.body.scrollTop = streaming && long ? card.body.scrollHeight : 0;
    }
    card.leaveOut.hidden = !(drawn.chip?.state === "waiting" && canvas.leaveOut);
    redraw(card.head, [drawn.name, drawn.chip], () => {
      card.node.className = `fm-card ${hue(drawn.chip)}${streaming ? " fm-streaming" : ""}`;
      return [memberName(drawn.name, drawn.member), drawn.chip ? chip(drawn.chip) : ""];
    });
    redraw(card.note, drawn.note ?? "", () => (drawn.note ? [drawn.note] : []));
    redraw(card.moved, drawn.moved ?? "", () => (drawn.moved ? ["Left ", chip(drawn.moved.from), `, ${drawn.moved.to}`] : []));
  }

  function memberName(name, title = name) {
    return Object.assign(make("span", "fm-member", name), { title });
  }

  // Who moved whom

  function positionMap({ names, columns, gist, summary }, isLive) {
    const column = (kind, title, cells) =>
      make("div", `fm-column ${kind}`, make("div", "fm-label", title), ...cells.map((c) => make("div", "fm-cell", c)));
    const grid = make("div", "fm-map-grid", column("fm-names", "", names.map((name) => memberName(name))));
    columns.forEach(({ title, chips, links }, index) => {
      if (index) grid.append(lines(links, names.length));
      grid.append(column("fm-stand", title, chips.map((drawn) => (drawn ? chip(asOfNow(drawn, isLive)) : unspoken()))));
    });
    grid.style.setProperty("--fm-rows", names.length);
    grid.tabIndex = 0;
    grid.setAttribute("role", "img");
    grid.setAttribute("aria-label", summary);
    return [make("h3", "fm-heading", "Who moved whom", make("span", "fm-gist", gist)), grid];
  }

  const unspoken = () => Object.assign(make("span", "fm-unspoken", "–"), { title: "Did not speak in this round" });

  function lines(links, rows) {
    const shape = (tag, attributes) => {
      const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
      for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
      return node;
    };
    const svg = shape("svg", { viewBox: `0 0 2 ${rows}`, preserveAspectRatio: "none" });
    for (const link of links) {
      const [from, to] = [link.from + 0.5, link.to + 0.5];
      svg.append(shape("path", { d: `M0 ${from} C1 ${from} 1 ${to} 2 ${to}`, class: `fm-${link.kind} ${hue(link)}` }));
    }
    return make("div", "fm-links", svg);
  }

  // The verdict

  function outcome(verdict) {
    const top = make("div", "fm-outcome-top", answerBlock(verdict), confidence(verdict.confidence));
    const list = make("dl", "fm-facts", ...facts(verdict).flat());
    return make("section", `fm-result ${verdict.failed ? "fm-failed" : hue(verdict.chip)}`, top, fullReply(verdict), list);
  }

  function answerBlock({ status, answer, short, chip }) {
    const block = make("div", "fm-answer-block", make("h3", "fm-label", "Verdict"), status && make("p", "fm-status", status));
    if (answer === null) return block;
    const [body, source] = prose(`${short ? "fm-answer" : "fm-answer-long fm-text"}${chip.math ? " fm-math" : ""}`, answer);
    source.hidden ||= short && body.textContent === answer && !body.querySelector("*");
    block.append(body, source);
    return block;
  }

  function confidence({ share, figure, means }) {
    if (share === null) return means ? make("div", "fm-confidence", `Confidence ${means}`) : null;
    const gauge = make("span", "fm-gauge", make("strong", "", figure));
    gauge.style.setProperty("--fm-share", figure);
    return make("div", "fm-confidence", gauge, make("span", "", means));
  }

  function fullReply({ reply, reply_title, reply_open }) {
    if (!reply_title) return null;
    const details = make("details", "fm-reasoning", make("summary", "", reply_title), ...prose("fm-text", reply));
    return Object.assign(details, { open: reply_open });
  }

  function facts(verdict) {
    const fact = (label, ...value) => [make("dt", "", label), make("dd", "", ...value)];
    const dissent = verdict.dissent.map((held) => {
      const who = [chip(held.chip), ` ${held.members}`];
      return held.reply ? make("details", "", make("summary", "", ...who), ...prose("fm-text", held.reply)) : make("p", "", ...who);
    });
    if (!dissent.length && verdict.no_dissent) dissent.push(verdict.no_dissent);
    const listed = (facts) => facts.map(([label, text]) => fact(label, text));
    return [...listed(verdict.fields), ...(dissent.length ? [fact("Dissent", ...dissent)] : []), ...listed(verdict.facts)];
  }
})();
