// Shortcuts, and a focus that never drops to the top of the page.

export function serveKeyboard() {
  let trail = []; // the element that last had the focus, and its ancestors
  addEventListener("keydown", onShortcut);
  addEventListener("focusin", (event) => (trail = event.composedPath()));

  // When that element goes, Tab goes on from where it was.
  new MutationObserver(() => {
    if (trail[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const nearest = trail.find((node) => node.isConnected);
    if (!nearest.hasAttribute("tabindex")) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

/** In a narrow window, a link in a list hides that list. */
export function leaveHiddenElement() {
  const focused = document.activeElement;
  if (focused === document.body || !focused.checkVisibility()) document.querySelector("main").focus();
}

/** An element's `data-key` is the key that takes you to it. */
function onShortcut(event) {
  const typing = event.target.closest?.("input, textarea, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("a")) target.click();
  else target.focus();
}
