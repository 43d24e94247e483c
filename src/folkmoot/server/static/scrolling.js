// Keeping the newest talk in view, for as long as the reader has not scrolled away from it.

const NEAR_END = 60; // pixels
const ABOVE_VERDICT = 80;
const page = document.documentElement;
let followed = null;
let held = null;
let isFollowing = false;
let lastTop = 0;

const growth = new ResizeObserver(() => {
  if (!isFollowing) return;
  const verdict = followed.querySelector(".fm-result");
  // A long verdict is read from its start, and after that the page moves no more.
  scrollTo(0, verdict ? scrollY + verdict.getBoundingClientRect().top - ABOVE_VERDICT : page.scrollHeight);
  if (followed.matches(":not(.is-live):has(.actions)")) follow(null);
});

const loading = new ResizeObserver(() => held.scrollIntoView());

/** Hold a turn at the top while those above it load, until the reader does anything. */
export function keepInView(element) {
  held = element;
  loading.observe(element.parentNode);
}

for (const act of ["wheel", "pointerdown", "keydown"]) addEventListener(act, () => loading.disconnect());

/** Follow a turn's element as it grows, or with null, none. */
export function follow(element) {
  growth.disconnect();
  loading.disconnect();
  followed = element;
  isFollowing = Boolean(element);
  if (element) growth.observe(element);
}

addEventListener("scroll", () => {
  const isAtEnd = page.scrollHeight - scrollY - page.clientHeight < NEAR_END;
  if (isAtEnd) isFollowing ||= Boolean(followed?.matches(".is-live"));
  else if (scrollY < lastTop) isFollowing = false;
  lastTop = scrollY;
});
