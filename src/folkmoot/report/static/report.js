// The report's list of questions, and the transcript that each one opens.
(async () => {
  "use strict";

  const PAGE = 50;
  const MOST_MARKS = 8;
  const UNKNOWN = 2; // a confidence that sorts after all others
  const $ = (id) => document.getElementById(id);
  const { make } = Folkmoot;
  const wholeFile = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  // The other filters are among a verdict's signs.
  const BY_SCORE = {
    all: () => true,
    wrong: (verdict) => verdict.score !== null && verdict.score < 1,
    right: (verdict) => verdict.score === 1,
  };

  async function unpack(id) {
    const text = atob($(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  const { run, arms, questions } = await unpack("index");
  for (const question of questions) {
    question.verdicts = question.verdicts
      .map(([arm, repeat, score, gist, sureness, confidence, signs, place]) => {
        return { arm, repeat, score, gist, sureness: sureness ?? UNKNOWN, confidence, signs, place };
      })
      .sort((a, b) => a.arm - b.arm || a.repeat - b.repeat);
    const answers = new Set(question.verdicts.map((verdict) => verdict.gist));
    question.words = [question.id, question.text, question.reference, ...answers].join("\n").toLowerCase();
  }
  const severalSets = new Set(arms.map((arm) => arm.dataset)).size > 1;
  const armName = (arm) => (severalSets ? `${arm.dataset}: ${arm.name}` : arm.name);
  const nameOf = (question) => (severalSets ? `${question.dataset} · ${question.id}` : question.id);
  const rounded = (score) => score.toLocaleString("en", { maximumFractionDigits: 2 });

  function outcomeOf({ score, gist, signs }) {
    if (signs.includes("missing")) return { kind: "missing", sign: "–", words: gist };
    if (signs.includes("declined")) return { kind: "missing", sign: "?", words: gist };
    if (score === 1) return { kind: "right", sign: "✓", words: "right" };
    if (score === 0) return { kind: "wrong", sign: "✕", words: "wrong" };
    if (score === null) return { kind: "graded", sign: "•", words: "answered" };
    return { kind: "graded", sign: rounded(score), words: `scored ${rounded(score)}` };
  }

  function speaker({ arm, repeat }) {
    return `${arms[arm].name}${arms[arm].repeats > 1 ? `, repeat ${repeat + 1}` : ""}`;
  }

  const describe = (verdict) => `${speaker(verdict)}: ${outcomeOf(verdict).words}`;

  // The list

  let found = [];

  function search() {
    const words = $("search").value.toLowerCase().split(/\s+/);
    const [arm, outcome, leastSureFirst] = [$("arm").value, $("outcome").value, $("least-sure").checked];
    const wanted = BY_SCORE[outcome] ?? ((verdict) => verdict.signs.includes(outcome));
    const pick = (first, next) => (leastSureFirst && next.sureness < first.sureness ? next : first);
    found = questions.flatMap((question) => {
      if (!words.every((word) => question.words.includes(word))) return [];
      const verdicts = question.verdicts.filter((verdict) => arm === "" || verdict.arm === +arm);
      const matches = verdicts.filter(wanted);
      return matches.length ? [{ question, verdicts, shown: matches.reduce(pick) }] : [];
    });
    if (leastSureFirst) found.sort((a, b) => a.shown.sureness - b.shown.sureness);
    const total = questions.length.toLocaleString("en");
    $("found").textContent = found.length < questions.length ? `${found.length.toLocaleString("en")} of ${total}` : total;
    $("list").replaceChildren();
    showMore();
  }

  function showMore() {
    const shown = $("list").children.length;
    $("list").append(...found.slice(shown, shown + PAGE).map(listItem));
    $("more").hidden = shown + PAGE >= found.length;
  }

  function listItem({ question, verdicts, shown }) {
    const fact = (className, text) => text && make("bdi", className, text);
    const facts = [
      fact("id", nameOf(question)),
      fact("answer", `${verdicts.length > 1 ? speaker(shown) : "verdict"}: ${shown.gist}`),
      fact("confidence", shown.confidence),
      fact("reference", question.reference !== null && `reference: ${question.reference}`),
    ];
    const text = make("span", "question", question.text.slice(0, 400));
    text.dir = "auto";
    const button = make("button", "", text, make("span", "marks", ...marks(verdicts)));
    button.append(make("span", "facts", ...facts.filter(Boolean).flatMap((part, at) => (at ? [" · ", part] : [part]))));
    button.addEventListener("click", () => open(question, shown));
    return make("li", "", button);
  }

  function marks(verdicts) {
    if (verdicts.length > MOST_MARKS) {
      const scores = verdicts.map((verdict) => verdict.score).filter((score) => score !== null);
      const sum = scores.reduce((a, b) => a + b, 0);
      const passes = scores.every((score) => score === 0 || score === 1);
      const words = passes ? `${sum} of ${scores.length} right` : `mean ${rounded(sum / scores.length)}`;
      return [make("span", "mark graded", scores.length ? words : `${verdicts.length} verdicts`)];
    }
    return verdicts.map((verdict) => {
      const mark = make("span", `mark ${outcomeOf(verdict).kind}`, outcomeOf(verdict).sign);
      mark.title = mark.ariaLabel = describe(verdict);
      mark.role = "img";
      return mark;
    });
  }

  // One transcript

  let latest = null;

  async function open(question, verdict) {
    latest = verdict;
    await wholeFile;
    const record = verdict.place && (await unpack(`chunk-${verdict.place[0]}`))[verdict.place[1]];
    if (latest !== verdict) return;
    $("about").textContent = `Question ${nameOf(question)}`;
    $("which").replaceChildren(...question.verdicts.map((v, at) => new Option(describe(v), at, false, v === verdict)));
    $("which").onchange = () => open(question, question.verdicts[$("which").value]);
    $("asked").replaceChildren(...asked(record ?? { question: question.text, reference: question.reference }));
    const talk = make("div");
    if (record) Folkmoot.renderVerdict(talk, record.view);
    else talk.append(`This file had no room for the transcript.${run ? ` \`folkmoot show ${run}\` has it.` : ""}`);
    $("talk").replaceChildren(talk);
    if (!$("transcript").open) $("transcript").showModal();
    $("transcript").scrollTop = 0;
  }

  function asked({ question, context, choices, reference, scores = {} }) {
    const graded = Object.entries(scores).filter(([name]) => name !== "accuracy");
    const parts = [
      make("p", "asked", question),
      context && make("details", "", make("summary", "", "Instruction and context"), make("p", "", context)),
      choices && make("p", "", choices),
      reference !== null && make("p", "reference", make("strong", "", "Reference "), reference),
      graded.length > 0 && make("p", "facts", graded.map(([name, score]) => `${name} ${rounded(score)}`).join(" · ")),
    ].filter(Boolean);
    for (const part of parts) part.dir = "auto";
    return parts;
  }

  $("arm").append(...arms.map((arm, at) => new Option(armName(arm), at)));
  $("arm").hidden = arms.length < 2;
  for (const id of ["search", "arm", "outcome", "least-sure"]) $(id).addEventListener("input", search);
  $("more").addEventListener("click", showMore);
  $("close").addEventListener("click", () => $("transcript").close());
  search();
})();
